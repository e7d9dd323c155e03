"""Loads files, frames and queries into the warehouse, all or nothing.

A reader (`formats`) presents its input as a `Source` of text cells, `staging` checks and types
those outside the warehouse, and `merging` applies them in one transaction.
"""

from recsys.importing.importer import import_files, import_frame, import_query, read_pairs
from recsys.importing.options import ImportOptions
from recsys.importing.summary import ImportSummary

__all__ = [
    "ImportOptions",
    "ImportSummary",
    "import_files",
    "import_frame",
    "import_query",
    "read_pairs",
]
