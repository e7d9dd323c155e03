"""Frames and queries."""

import os
import traceback
from datetime import datetime
from decimal import Decimal

import pandas as pd
import pyarrow as pa
import pytest
import sqlalchemy as sa

from recsys.errors import InputError
from recsys.importing import ImportOptions, import_frame, import_query
from recsys.importing.readers import databases


@pytest.fixture
def postgres():
    url = os.environ.get("RECSYS_TEST_POSTGRES")
    if not url:
        pytest.skip("RECSYS_TEST_POSTGRES does not name a PostgreSQL server")
    return url


def test_a_pandas_frame(importer):
    frame = pd.DataFrame(
        {
            "userID": [7.0, 8.0],
            "item": ["007", 2**70],
            "rating": pd.array([1.234, 0], dtype="float32"),
            "timestamp": pd.to_datetime(["2021-01-01 12:00+02:00", None]),
        }
    )
    import_frame(importer.config, "ratings", frame.set_index("userID"))
    assert importer.rows("ratings") == [
        ("7", "007", 1.234, datetime(2021, 1, 1, 10)),
        ("8", str(2**70), 0, None),
    ]


def test_a_float_that_lost_digits_or_is_missing_is_no_id(importer):
    with pytest.raises(InputError, match=r"(?s)row 1: .*rounded.*row 2: user_id is empty"):
        import_frame(importer.config, "users", pd.DataFrame({"id": [2.0**60, None]}))


def test_an_arrow_stream(importer):
    users = pa.array(["a", "b"]).dictionary_encode()
    table = pa.table({"user": users, "item": [2**62, 1], "plays": [Decimal("3.000"), Decimal(40)]})
    import_frame(importer.config, "listens", table.to_reader(1))
    assert importer.rows("listens") == [("a", str(2**62), 3, None), ("b", "1", 40, None)]


def test_a_statement_is_read_in_batches(importer, monkeypatch):
    monkeypatch.setattr(databases, "_BATCH_ROWS", 2)
    engine = sa.create_engine(f"sqlite:///{importer.folder / 'shop.db'}")
    with engine.begin() as connection:
        connection.exec_driver_sql("CREATE TABLE pals (a, b)")
        connection.exec_driver_sql("INSERT INTO pals VALUES (1, 2), (2, 1), ('007', 7.0)")
    query = sa.select(sa.table("pals", sa.column("a"), sa.column("b")))
    options = ImportOptions(columns={"user_id": "a", "friend_id": "b"})
    import_query(importer.config, "trust", engine, query, options)
    engine.dispose()
    assert importer.rows("trust_edges") == [("007", "7"), ("1", "2"), ("2", "1")]


def test_postgres_from_the_command_line(importer, postgres):
    query = """
        SELECT n AS user_id, '50% :x' AS artist_id, 3.50 AS rating,
            timestamptz '2021-01-01 12:00+02' AS rated_at
        FROM generate_series(1, 60000) AS n"""
    importer.cli("import", "ratings", "--url", postgres, "--query", query)
    found = "SELECT count(DISTINCT user_id), artist_id, rating, rated_at FROM ratings GROUP BY ALL"
    assert importer.warehouse(found) == [(60000, "50% :x", 3.5, datetime(2021, 1, 1, 10))]


@pytest.mark.parametrize("password", ["wrong-s3cret", "with@s3cret"])
def test_a_password_is_in_no_message(importer, postgres, password):
    url = sa.make_url(postgres)
    text = f"postgresql://{url.username}:{password}@{url.host}:{url.port}/{url.database}"
    with pytest.raises(InputError, match="password") as refused:
        import_query(importer.config, "users", text, "SELECT 1 AS id")
    assert "s3cret" not in "".join(traceback.format_exception(refused.value))


def test_a_password_that_the_server_echoes_is_masked(importer, postgres):
    password = sa.make_url(postgres).password
    with pytest.raises(InputError, match=r'"\*\*\*" does not exist') as refused:
        import_query(importer.config, "users", postgres, f'SELECT * FROM "{password}"')
    assert password not in str(refused.value)


def test_postgres_types_and_bound_parameters_on_an_open_connection(importer, postgres):
    query = sa.text(
        "SELECT 'u'::char(5) AS user_id, 7.00 AS artist_id, 1.234::real AS rating WHERE :a = '5%'"
    )
    with sa.create_engine(postgres, poolclass=sa.NullPool).connect() as connection:
        import_query(importer.config, "ratings", connection, query.bindparams(a="5%"))
        assert connection.exec_driver_sql("SELECT 1").scalar() == 1
    assert importer.rows("ratings") == [("u", "7", 1.234, None)]


def test_a_query_that_fails_halfway_loads_nothing(importer, postgres):
    query = "SELECT 1 / (5000 - n) AS id FROM generate_series(1, 9000) AS n"
    with pytest.raises(InputError, match="division by zero"):
        import_query(importer.config, "users", postgres, query)
    assert importer.rows("users") == []


def test_every_distinct_row_of_a_database_is_a_play(importer):
    rows = "SELECT 'u' AS user_id, 'a' AS artist_id, '2021-01-01' AS played_at, {} AS id"
    query = " UNION ALL ".join(rows.format(n) for n in (1, 2, 2))
    assert import_query(importer.config, "plays", "sqlite://", query).added == 2
    assert import_query(importer.config, "plays", "sqlite://", query).added == 0
