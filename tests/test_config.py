import pytest

from docs.generate import generated
from recsys import machine
from recsys.config import load_config, parse_assignments
from recsys.config.settings import Settings
from recsys.errors import ConfigError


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
