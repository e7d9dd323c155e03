"""Loads files, frames and queries into the warehouse, all or nothing.

A reader presents its container as a `Source` of text cells. `exports` or `columns` says what they
mean, `staging` checks and types them outside the warehouse, and `merging` applies them.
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
