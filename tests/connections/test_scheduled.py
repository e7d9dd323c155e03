"""The manual's nightly job, on a real scheduler process."""

import re
import subprocess

import psutil

from recsys.bundled_files import ROOT
from tests.operations.test_scheduler import backdate_last_run, wait_until
from tests.project import COMMAND


def from_the_manual(language):
    return re.search(f"```{language}\n(.*?)```", (ROOT / "docs/postgres.md").read_text(), re.S)[1]


def test_new_plays_become_new_lists(pg, empty, monkeypatch):
    job, reader = pg.role("job"), pg.role("app")
    pg(f"""
        CREATE ROLE {reader};
        CREATE TABLE artists AS SELECT id, 'Artist ' || id AS name FROM generate_series(0, 39) id;
        CREATE TABLE plays (
            id serial, user_id int, artist_id int, played_at timestamptz DEFAULT now());
        INSERT INTO plays (user_id, artist_id)
        SELECT i / 8, (i / 8 + i * i) % 40 FROM generate_series(0, 239) i;
    """)
    grants = from_the_manual("sql").replace("recsys_job", job).replace("TO app", f"TO {reader}")
    pg(grants.replace("'PASSWORD'", "'hunter2'"))
    url = pg.engine.url.set(username=job, password="hunter2").render_as_string(False)
    with empty.config.path.open("a") as config:
        config.write(from_the_manual("toml"))
    empty.configure(schedule__cron="@yearly", schedule__retry_seconds=0.1, schedule__retries=5)
    monkeypatch.setenv("RECSYS_IMPORT_URL", url)
    assert empty.api().run().status == "published"
    backdate_last_run(empty)

    pg("INSERT INTO plays (user_id, artist_id) VALUES (42, 1), (42, 2)")
    pg(f"REVOKE SELECT ON artists FROM {job}")
    log = empty.folder / "scheduler.log"
    command = [*COMMAND, "schedule", "--set", f"publish.url={url}"]
    with log.open("w") as file, subprocess.Popen(command, cwd=empty.folder, stderr=file) as process:
        try:
            child = wait_until(psutil.Process(process.pid).children)[0]
            wait_until(lambda: "run" in child.cmdline())
            assert "hunter2" not in str(child.cmdline())
            wait_until(lambda: "trying again" in log.read_text())
            pg(f"GRANT SELECT ON artists TO {job}")
            wait_until(lambda: "recsys.release" in pg.tables())
            wait_until(lambda: pg("SELECT 1 FROM recommendations WHERE user_id = '42'"))
        finally:
            process.terminate()
    assert "the source artists" in log.read_text()
    assert "hunter2" not in log.read_text()
    with pg.connect() as app:
        app.exec_driver_sql(f"SET ROLE {reader}")
        sql = "SELECT artist_id FROM recsys.recommendations WHERE user_id = '42' ORDER BY rank"
        listed = app.exec_driver_sql(sql).scalars().all()
    assert listed == empty.lists()["42"]
    assert not {"1", "2"} & set(listed)
