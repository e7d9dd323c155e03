"""What an import does to the rows that are already there."""

from datetime import datetime

import duckdb

from recsys.warehouse.forgotten import remember_forgotten

HEADER = "user_id,artist_id,play_count\n"
FIRST, SECOND = HEADER + "u,a,5\nu,b,1\nu,b,2\n", HEADER + "u,a,2\nv,a,9\n"


def counts(importer):
    return importer.rows("listens", "user_id || artist_id, play_count")


def test_importing_twice_changes_nothing(importer):
    first, again = importer.load("listens", FIRST), importer.load("listens", FIRST)
    assert (first.added, first.merged, first.new_users, first.new_artists) == (2, 1, 1, 2)
    assert (again.added, again.changed, again.unchanged, again.new_users) == (0, 0, 2, 0)
    assert counts(importer) == [("ua", 5), ("ub", 3)]


def test_a_count_never_changes_on_a_guess(importer):
    assert "--mode add" in importer.refusal("listens", FIRST, SECOND)
    importer.load("listens", FIRST)
    assert "from 5 to 2" in importer.refusal("listens", SECOND)
    summary = importer.load("listens", SECOND, mode="upsert")
    assert (summary.added, summary.changed) == (1, 1)
    assert counts(importer) == [("ua", 2), ("ub", 3), ("va", 9)]


def test_add_remembers_rows_in_any_form(importer):
    importer.load("listens", FIRST, SECOND, FIRST, mode="add")
    resaved = importer.load("listens", "v;a;9\r\nu;a;2\r\n", mode="add")
    assert (resaved.loaded, resaved.left_out.total()) == (0, 2)
    assert counts(importer) == [("ua", 7), ("ub", 3), ("va", 9)]
    importer.load("listens", SECOND, mode="add", again=True)
    assert counts(importer) == [("ua", 9), ("ub", 3), ("va", 18)]


def test_replace_takes_the_whole_table_but_not_an_empty_one(importer):
    importer.load("listens", FIRST, mode="add")
    assert "no rows" in importer.refusal("listens", HEADER, mode="replace")
    summary = importer.load("listens", SECOND, mode="replace")
    assert (summary.added, summary.changed, summary.removed) == (1, 1, 1)
    assert counts(importer) == [("ua", 2), ("va", 9)]
    assert importer.load("listens", FIRST, mode="add").loaded == 2


def test_pairs_that_another_program_repeated(importer):
    importer.insert("listens", [("u", "a", 2), ("u", "a", 3), ("u", "b", 1), ("u", "b", 2)])
    importer.insert("ratings", [("u", "a", 1.0), ("u", "a", 5.0), ("u", "b", 2.0), ("u", "b", 4.0)])
    assert importer.load("listens", FIRST).unchanged == 2
    importer.load("listens", SECOND, mode="add")
    assert counts(importer) == [("ua", 7), ("ub", 1), ("ub", 2), ("va", 9)]
    assert importer.load("ratings", "u,a,5\nu,b,3\n").changed == 1
    assert importer.rows("ratings", "artist_id, rating") == [("a", 5), ("b", 2), ("b", 4)]


def test_the_later_rating_wins(importer):
    header = "user,item,rating,date\n"
    importer.load("ratings", header + "u,a,1,2021-05-01\nu,a,2,2021-01-01\nu,b,4,\nu,b,3,\n")
    assert importer.load("ratings", header + "u,a,5,2020-01-01\n").unchanged == 1
    assert importer.rows("ratings") == [("u", "a", 1, datetime(2021, 5, 1)), ("u", "b", 3, None)]
    importer.load("ratings", header + "u,a,4,2022-01-01\nu,b,0,\n")
    assert importer.rows("ratings", "artist_id, rating") == [("a", 4), ("b", 0)]


def test_names_change_but_are_not_erased(importer):
    importer.load("users", "id,name\n1,Ann\n2,Bo\n")
    summary = importer.load("users", "id,name\n1,\n2,Rob\n2,Bob\n3,\n")
    assert (summary.added, summary.changed, summary.unchanged, summary.merged) == (1, 1, 1, 1)
    assert importer.rows("users") == [("1", "Ann"), ("2", "Bob"), ("3", None)]


def test_a_dry_run_shows_rows_and_changes_nothing(importer):
    summary = importer.load("listens", FIRST, mode="add", dry_run=True)
    assert summary.added == 2
    assert [row["play_count"] for row in summary.preview] == [5, 1, 2]
    assert (
        importer.rows("listens") == importer.rows("users") == importer.rows("imported_files") == []
    )


def test_a_forgotten_user_never_returns(importer):
    with duckdb.connect(importer.config.warehouse) as db:
        remember_forgotten(db, ["gone-for-good"])
    trust = importer.load("trust", "user,friend\ngone-for-good,a\nb,gone-for-good\nc,d\n")
    listens = "user,artist_name,plays\ngone-for-good,Only Theirs,1\nc,Low,1\ngone-for-good,Low,x\n"
    importer.load("listens", listens, mode="add", skip_bad_rows=True)
    assert trust.left_out == {"rows of forgotten users": 2}
    assert importer.rows("users", "user_id") == [("c",), ("d",)]
    assert importer.rows("artists", "name") == [("Low",)]
    files = [path for path in importer.config.data_dir.rglob("*") if path.is_file()]
    assert not any(b"gone-for-good" in path.read_bytes() for path in files)
    inside = importer.config.data_dir / "rejects.csv"
    assert "--rejects" in importer.refusal("listens", listens, skip_bad_rows=True, rejects=inside)


def test_counts_that_swap_places_are_changes(importer):
    importer.load("listens", HEADER + "u,a,1\nu,b,2\nv,a,1\n")
    summary = importer.load("listens", HEADER + "u,a,2\nu,b,1\nv,a,1\n", mode="upsert")
    assert (summary.changed, summary.unchanged) == (2, 1)
    assert counts(importer) == [("ua", 2), ("ub", 1), ("va", 1)]


def test_recounts_keep_stored_times_and_the_rows_that_the_file_lacks(importer):
    day = datetime(2021, 1, 1)
    stored = [(user, artist, 1, None) for user in "pqrs" for artist in "ab"] + [("t", "a", 1, day)]
    importer.insert("listens", stored)
    rows = "p,a,2\np,b,1\nq,a,3\nq,b,4\nr,a,5\nr,b,6\ns,a,7\nt,a,8\n"
    summary = importer.load("listens", HEADER + rows, mode="upsert")
    assert (summary.added, summary.changed, summary.unchanged) == (0, 7, 1)
    assert [count for _, count in counts(importer)] == [2, 1, 3, 4, 5, 6, 7, 1, 8]
    assert importer.rows("listens")[-1] == ("t", "a", 8, day)
