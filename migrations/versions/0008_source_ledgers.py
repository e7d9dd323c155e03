"""Record which source delivered each row, in place of the marks and the list of fetched rows."""

import sqlalchemy as sa
from alembic import op

revision = "0008"
down_revision = "0007"

FULL_NAMES = {
    "trust": "trust_edges",
    "tags": "artist_tags",
    "aliases": "artist_aliases",
    "groups": "user_groups",
}
# As `sql/sources/row_key.sql` has it, for the text of a `since_column`.
ROW_KEY = """CASE
    WHEN try_cast(since AS BIGINT)::VARCHAR = since THEN since::BIGINT
    WHEN since LIKE '____-__-__%' AND try_cast(since AS TIMESTAMP) IS NOT NULL THEN if(
        epoch_us(since::TIMESTAMP) % 1000000 = 0,
        epoch_us(since::TIMESTAMP) // 1000000, epoch_us(since::TIMESTAMP))
    ELSE (md5_number_lower(since) >> 1)::BIGINT END"""


def upgrade() -> None:
    for name in "key_columns", "settings_digest", "types_digest", "duration_column":
        op.add_column("fetched_sources", sa.Column(name, sa.String))
    op.add_column("fetched_sources", sa.Column("range_width", sa.BigInteger))
    for table in "fetched_sources", "fetched_files":
        op.add_column(table, sa.Column("bad_rows", sa.BigInteger))
    op.create_table(
        "fetched_ranges",
        sa.Column("source", sa.String, nullable=False),
        *(
            sa.Column(name, sa.BigInteger, nullable=False)
            for name in ("range_digest", "row_count", "checksum", "bad_rows")
        ),
    )
    copy_listed_rows("plays", "played_at", "play_count IS NULL")
    copy_listed_rows("listens", "play_count, played_at", "play_count IS NOT NULL")
    copy_unlisted_rows()
    op.drop_table("fetched_rows")
    op.drop_table("fetched_marks")


def create_ledger(table: str) -> None:
    op.execute(f"""
        CREATE TABLE IF NOT EXISTS delivered_{table} AS
        SELECT NULL::VARCHAR AS source_name, NULL::BIGINT AS row_key, NULL::BIGINT AS row_place,
            NULL::BOOLEAN AS is_present, *
        FROM {table} LIMIT 0""")


def copy_listed_rows(table: str, values: str, where: str) -> None:
    """Plays and increments that were fetched by a `since_column` are known one by one."""
    if op.get_bind().scalar(sa.text(f"SELECT count(*) FROM fetched_rows WHERE {where}")):
        create_ledger(table)
        named = values if table == "plays" else "play_count, last_played_at"
        op.execute(f"""
            INSERT INTO delivered_{table}
                (source_name, row_key, is_present, user_id, artist_id, {named})
            SELECT source, {ROW_KEY}, true, user_id, artist, {values}
            FROM fetched_rows WHERE {where}""")


def copy_unlisted_rows() -> None:
    """Any row of another source's table may be that source's. Its next fetch tells which are."""
    unlisted = "SELECT table_name FROM fetched_sources ANTI JOIN fetched_rows USING (source)"
    tables = {FULL_NAMES.get(name, name) for name in op.get_bind().scalars(sa.text(unlisted))}
    if "artists" in tables:
        tables |= {"artist_tags", "artist_debuts"}
    for table in sorted(tables):
        create_ledger(table)
        op.execute(f"""
            INSERT INTO delivered_{table} BY NAME
            SELECT '(before the ledger)' AS source_name, true AS is_present, * FROM {table}""")
