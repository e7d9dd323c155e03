"""A dislike is a block for its user."""

from tests.project import RESULT_TABLES

OF_A_USER = [
    table
    for table in RESULT_TABLES.values()
    if table.owner == "user_id" and "artist_id" in table.columns_of("artist")
]


def first_listed(project):
    return project.published(
        "SELECT user_id, artist_id FROM recommendations ORDER BY user_id, rank"
    )[0]


def tables_with(project, pair):
    where = "WHERE user_id = ? AND artist_id = ?"
    return {t.name for t in OF_A_USER if project.published(f"FROM {t.name} {where}", pair)}


def test_it_leaves_every_table_at_once_and_clear_brings_it_back(service, tmp_path_factory):
    pair, api = first_listed(service), service.api()
    before = tables_with(service, pair)
    file = tmp_path_factory.mktemp("files") / "thumbs.csv"
    for kind in ("dislike", "clear", "dislike", "clear"):
        file.write_text(f"user_id,artist_id,kind\n{pair[0]},{pair[1]},{kind}\n")
        api.import_files("feedback", file)
        assert tables_with(service, pair) == (set() if kind == "dislike" else before)


def test_it_outlasts_a_rollback_and_a_restore(service, tmp_path_factory):
    pair, api = first_listed(service), service.api()
    backup = tmp_path_factory.mktemp("backups") / "one"
    service.insert("feedback", [(*pair, "like", "2020-01-01")])
    service.insert("promotions", [("kept", None, None, 1), ("ended", None, None, 1)])
    api.backup(backup)
    service.insert("feedback", [(*pair, "dislike")])
    service.warehouse("DELETE FROM promotions WHERE artist_id = 'kept'")
    service.warehouse("UPDATE promotions SET ends_at = '2020-01-01'")
    api.refresh()
    assert not tables_with(service, pair)
    api.run()
    api.rollback()
    assert not tables_with(service, pair)
    api.restore(backup)
    assert not tables_with(service, pair)
    assert service.warehouse("SELECT kind FROM feedback") == [("like",), ("dislike",)]
    ended = "SELECT artist_id, ends_at IS NOT NULL FROM promotions ORDER BY 1"
    assert service.warehouse(ended) == [("ended", True), ("kept", False)]
