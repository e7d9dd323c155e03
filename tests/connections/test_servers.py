"""The servers that other tests rely on do replicate, lag and answer."""


def test_a_paused_standby_lags(primary, standby):
    primary("CREATE TABLE plays AS SELECT 1 AS id")
    with standby.paused():
        primary("INSERT INTO plays VALUES (2)")
        assert standby("SELECT count(*), pg_is_in_recovery() FROM plays") == [(1, True)]
    assert standby("SELECT count(*) FROM plays") == [(2,)]


def test_a_subscriber_follows(primary, subscriber):
    primary("CREATE TABLE plays AS SELECT 1 AS id")
    subscriber.subscribe()
    primary("INSERT INTO plays VALUES (2)")
    subscriber.catch_up()
    assert subscriber("SELECT count(*) FROM plays") == [(2,)]


def test_mariadb_stores_any_text(mariadb):
    mariadb("CREATE TABLE artists AS SELECT '歌🎵' AS name")
    assert mariadb("SELECT name FROM artists") == [("歌🎵",)]
