"""Bounds on input, far above real files, beyond which an import stops at once."""

FIELD_CHARACTERS = 10_000
LINE_BYTES = 2_000_000
JSON_RECORD_BYTES = 16 * 2**20
JSON_DEPTH = 64
SHEET_COLUMNS = 1_000

# An archive may unpack to the larger of these two.
UNPACKED_BYTES = 256 * 2**20
UNPACKED_RATIO = 200
