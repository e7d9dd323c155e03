"""Finds what is left of a user in a project's files."""

import duckdb

SECRET = "secret-7f3a9c"


def stored_values(path):
    """Compression can hide an id's bytes, so this reads every value too."""
    with duckdb.connect() as db:
        if path.suffix == ".parquet":
            return str(db.read_parquet(str(path)).fetchall())
        db.execute(f"ATTACH '{path}' AS kept (READ_ONLY); USE kept")
        tables = db.execute("SHOW TABLES").fetchall()
        return str([db.execute(f"FROM {name}").fetchall() for (name,) in tables])


def files_with_the_secret(project):
    return [
        path
        for path in project.config.data_dir.rglob("*")
        if path.is_file()
        and (
            SECRET.encode() in path.read_bytes()
            or (path.suffix in (".duckdb", ".parquet") and SECRET in stored_values(path))
        )
    ]
