"""An app's table that is a project's source."""

from tests.connections.test_query_sources import configure

COLUMNS = {
    "plays": "id integer, user_id varchar(40), artist_id varchar(40), played_at {time}",
    "listens": "id integer, user_id varchar(40), artist_id varchar(40), play_count integer",
    "ratings": "id integer, user_id varchar(40), artist_id varchar(40), rating integer",
    "blocked_artists": "id integer, artist_id varchar(40)",
    "trust_edges": "id integer, user_id varchar(40), friend_id varchar(40)",
    "user_groups": "id integer, user_id varchar(40), group_name varchar(40)",
}


def day(number):
    return f"2025-01-{number:02} 12:00:00"


def values(rows):
    cells = (", ".join("NULL" if cell is None else repr(cell) for cell in row) for row in rows)
    return ", ".join(f"({row})" for row in cells)


class Sourced:
    """The app's table `t`, which fills the warehouse's `table` as the source `app`."""

    def __init__(self, app, project, table, columns=None, **settings):
        self.app, self.project, self.table = app, project, table
        columns = columns or COLUMNS[table].format(
            time="timestamp" if app.is_postgres else "datetime"
        )
        self.columns = ", ".join(column.split()[0] for column in columns.split(", ")[1:])
        app(f"CREATE TABLE t ({columns})")
        self.use(**settings)

    def use(self, name="app", others=(), **settings):
        self.source = {"table": self.table, "url": self.app.url, "query": "SELECT * FROM t"}
        if self.table == "blocked_artists" and "key" not in settings:
            self.source["options"] = {"columns": {"user_id": ""}}
        self.name, self.source = name, self.source | settings
        configure(self.project, **{name: self.source}, **dict(others))

    def add(self, *rows):
        self.app(f"INSERT INTO t VALUES {values(rows)}")

    def fetch(self, *statements, **options):
        """Change the app's database, fetch, and return the warehouse's rows."""
        for statement in statements:
            self.app(statement)
        self.summary = self.project.api().fetch(**options)[self.name]
        return self.stored()

    def stored(self):
        return as_text(self.project.warehouse(f"SELECT {self.columns} FROM {self.table}"))

    def in_app(self):
        return as_text(self.app(f"SELECT {self.columns} FROM t"))


def as_text(rows):
    return sorted(" ".join(str(cell).removesuffix(".0") for cell in row) for row in rows)
