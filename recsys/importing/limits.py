"""Bounds on input, far above real files, beyond which an import stops at once."""

from recsys.errors import InputError

COLUMNS = 1_000
FIELD_CHARACTERS = 10_000
LINE_BYTES = 2_000_000
JSON_RECORD_BYTES = 16 * 2**20
DOCUMENT_BYTES = 256 * 2**20  # JSON or XML that must be parsed in one piece
JSON_DEPTH = 64
ARCHIVE_FILES = 10_000

# A file may unpack to the larger of these two.
UNPACKED_BYTES = 256 * 2**20
UNPACKED_RATIO = 200


def check_columns(count: int) -> None:
    if count > COLUMNS:
        raise InputError(f"it has {count:,} columns, over the limit of {COLUMNS:,}. Remove some.")


class Allowance:
    """The bytes that one file, with all that is packed in it, may still unpack to."""

    def __init__(self, packed_bytes: int) -> None:
        self.limit = self.left = max(UNPACKED_BYTES, UNPACKED_RATIO * packed_bytes)

    def check(self, size: int) -> None:
        if size > self.left:
            raise InputError(
                f"it unpacks to more than its limit of {self.limit / 2**20:,.0f} MiB. If you trust "
                "it, unpack it or save it as CSV yourself, and import that."
            )

    def spend(self, size: int) -> None:
        self.check(size)
        self.left -= size
