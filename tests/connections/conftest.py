import os

import pytest

from tests.connections.servers import Database, MariaDbServer, Server, Standby, Subscriber
from tests.project import Project


@pytest.fixture(scope="session")
def own_server():
    """For tests that stop the server."""
    server = Server()
    yield server
    server.remove()


@pytest.fixture
def pg(request):
    """An empty PostgreSQL database."""
    url = os.environ.get("RECSYS_TEST_POSTGRES") or request.getfixturevalue("own_server").url
    server = Database(url)
    database = server.create()
    yield database
    server.drop(database)


@pytest.fixture(scope="session")
def primary_server():
    """The server that the standby and the subscribers follow."""
    server = Server(wal_level="logical")
    yield server
    server.remove()


@pytest.fixture(scope="session")
def standby_server(primary_server):
    server = Server(standby_of=primary_server)
    yield server
    server.remove()


@pytest.fixture(scope="session")
def mariadb_server():
    server = MariaDbServer()
    yield server
    server.remove()


@pytest.fixture
def primary(primary_server):
    """An empty PostgreSQL database that `standby` and `subscriber` replicate."""
    server = Database(primary_server.url)
    database = server.create()
    yield database
    server.drop(database)


@pytest.fixture
def standby(primary, standby_server):
    database = Standby(primary, standby_server)
    database.catch_up()
    return database


@pytest.fixture
def subscriber(primary, own_server):
    """Empty until its `subscribe` is called."""
    database = Subscriber(primary, own_server)
    yield database
    database.unsubscribe()
    Database(own_server.url).drop(database)


@pytest.fixture
def mariadb(mariadb_server):
    """An empty MariaDB database."""
    server = Database(mariadb_server.url)
    database = server.create()
    yield database
    server(f"DROP DATABASE {database.engine.url.database}")


@pytest.fixture
def sqlite(tmp_path):
    return Database(f"sqlite:///{tmp_path}/app.sqlite")


@pytest.fixture(params=["pg", "sqlite"])
def app(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def released_twice(tmp_path_factory):
    """A small service with two releases of different lengths."""
    released = Project(tmp_path_factory.mktemp("released"))
    released.fill().insert("listens", [("erase-me", "1", 3), ("erase-me", "2", 5)])
    for length in 4, 5:
        released.configure(lists__length=length)
        released.api().run()
    return released


@pytest.fixture
def empty(initialised, tmp_path):
    return initialised.copy_to(tmp_path / "project")


@pytest.fixture
def released(released_twice, tmp_path):
    return released_twice.copy_to(tmp_path / "project")
