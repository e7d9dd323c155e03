import signal

import pytest

from docs.generate import generated
from recsys import machine
from recsys.cli.signals import interruptible
from recsys.config import load_config, parse_assignments
from recsys.config.settings import Settings
from recsys.errors import ConfigError
from recsys.kernels import compiler
from recsys.warehouse.connection import open_warehouse


def test_generated_files_are_current():
    stale = [
        path.name for path, text in generated().items() if path.read_text(encoding="utf-8") != text
    ]
    assert not stale, "run `make docs`"


def test_the_written_config_holds_the_defaults(project):
    assert project.config.settings == Settings()


def test_paths_are_relative_to_the_config_file(project, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path.parent)
    assert (
        load_config(f"{tmp_path.name}/config.toml").warehouse == tmp_path / "data/warehouse.duckdb"
    )


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_config_as_people_save_it(tmp_path, encoding, newline):
    path = tmp_path / "config.toml"
    path.write_text('# Réglages\n[storage]\ndata_dir = "données"\n', encoding, newline=newline)
    assert load_config(path).data_dir.name == "données"


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("lists.lenght=3", "Did you mean lists.length"),
        ("lists.length=0", "lists.length cannot be 0"),
        ("lists.length=true", "lists.length cannot be True"),
        ("lists.model=magic", "lists.model cannot be 'magic'"),
        ("cfbis.alpha=nan", "cfbis.alpha"),
        ("cfbis.scale=[5, 1]", "cfbis.scale"),
        ("schedule.cron=61 * * * *", "schedule.cron"),
        ("schedule.cron=0 0 30 2 *", "schedule.cron"),
        ("schedule.cron=0 3 * * * *", "five fields"),
        ("schedule.timezone=Mars/Olympus", "schedule.timezone"),
        ("lists.length", "section.key=value"),
    ],
)
def test_bad_settings_are_named(project, assignment, message):
    with pytest.raises(ConfigError, match=message):
        project.config.changed(parse_assignments([assignment]))


def test_text_settings_need_no_quotes():
    found = parse_assignments(
        ["storage.published_mode=644", "schedule.cron=0 3 * * *", "cfbis.scale=[0, 10]"]
    )
    assert list(found.values()) == ["644", "0 3 * * *", [0, 10]]


@pytest.mark.parametrize(
    ("text", "message"), [("[list]\nlength = 3", "no setting list"), ("[lists\n", "line 1")]
)
def test_a_bad_file_is_explained(tmp_path, text, message):
    (tmp_path / "config.toml").write_text(text)
    with pytest.raises(ConfigError, match=message):
        load_config(tmp_path / "config.toml")


def test_a_containers_limits_are_respected(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    (tmp_path / "cpu.max").write_text("50000 100000\n")
    (tmp_path / "memory.max").write_text("1000000\n")
    assert (machine.thread_count(), machine.thread_count(4), machine.memory_limit()) == (
        1,
        4,
        1_000_000,
    )
    (tmp_path / "memory.max").write_text("max\n")
    assert machine.memory_limit() > 1_000_000


def test_limits_of_nested_version_1_groups_are_found(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "CGROUP", tmp_path)
    monkeypatch.setattr(machine, "MEMBERSHIP", tmp_path / "membership")
    machine.MEMBERSHIP.write_text("5:memory:/jobs/one\n3:cpu,cpuacct:/docker/x/jobs\n0::/\n")
    for name, text in {
        "memory/jobs/memory.limit_in_bytes": "2000000",
        "memory/jobs/one/memory.limit_in_bytes": "9223372036854771712",
        "cpu/cpu.cfs_quota_us": "-1",
        "cpu/jobs/cpu.cfs_quota_us": "50000",
        "cpu/jobs/cpu.cfs_period_us": "100000",
    }.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert (machine.thread_count(), machine.memory_limit()) == (1, 2_000_000)


def test_duckdb_keeps_to_the_memory_and_cores_that_it_is_given(project, monkeypatch):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0}, raising=False)
    with open_warehouse(project.config.changed({"compute.memory_gb": 1})) as db:
        limits = db.execute("SELECT current_setting('threads'), current_setting('memory_limit')")
        assert limits.fetchall() == [(1, "614.3 MiB")]


def test_a_config_of_another_encoding_is_converted_once(tmp_path):
    path, text = tmp_path / "config.toml", '[storage]\ndata_dir = "données"\n'
    path.write_text(text, "utf-16")
    load_config(path)
    assert path.read_text("utf-8") == (tmp_path / "config.toml.orig").read_text("utf-16") == text


def test_keys_of_any_depth_and_passwords_survive_an_override(project):
    given = [
        "sources.app.table=listens",
        "sources.app.query=1",
        "sources.app.url=postgresql://u:pw@h/d",
    ]
    config = project.config.changed(parse_assignments(given)).changed({"lists.length": 3})
    source = config.settings.sources["app"]
    assert (source.query, source.url.secret) == ("1", "postgresql://u:pw@h/d")
    with pytest.raises(ConfigError, match=r"Did you mean sources\.app\.query"):
        config.changed({"sources.app.qeury": "x"})


def test_the_sigterm_handler_is_restored():
    usual = signal.getsignal(signal.SIGTERM)
    with pytest.raises(KeyboardInterrupt), interruptible():
        signal.raise_signal(signal.SIGTERM)
    assert signal.getsignal(signal.SIGTERM) is usual


def test_kernels_need_no_home_folder(monkeypatch):
    def homeless(_):
        raise RuntimeError("Could not determine home directory.")

    monkeypatch.setattr(compiler, "user_cache_path", homeless)
    assert compiler._cache_folder.__wrapped__() == compiler._cache_folder()
