"""The manual's home page, read from the app's PostgreSQL."""

import re

import sqlalchemy as sa

from tests.catalogue.manual import QUERIES, parameters_for_a_child


def without_scores(rows):
    """The two databases add floats with different precision."""
    return [[value for value in row if not isinstance(value, float)] for row in rows]


def test_the_manuals_queries_give_the_same_rows_as_in_duckdb(demo, pg):
    demo.api(publish__url=pg.url).publish()
    for sql in QUERIES:
        parameters = parameters_for_a_child(demo, sql)
        with pg.connect() as connection:
            found = connection.execute(sa.text(re.sub(r"\$(\w+)", r":\1", sql)), parameters).all()
        assert len(found) >= 5, sql
        assert without_scores(found) == without_scores(demo.published(sql, parameters)), sql
