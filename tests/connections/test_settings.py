import json

import pytest

from recsys.config import load_config, parse_assignments
from recsys.errors import ConfigError

URLS = [
    "postgresql://app:hunter2@db/music",
    "postgresql://app:a@hunter2/#?@db:5432/music",
    "postgresql://db/music?user=app&password=hunter2",
    "postgresql://db/music?sslpassword=a@b&hunter2",
    "postgresql://app:hunter2pass=hunter2@db/music",
    "postgresql:/app:hunter2@db/music",
    "app:hunter2@db/music",
    "host=db password = hunter2",
]


def load(tmp_path, text):
    (tmp_path / "config.toml").write_text(text)
    return load_config(tmp_path / "config.toml")


@pytest.mark.parametrize("url", URLS)
def test_a_password_is_kept_but_never_shown(tmp_path, url):
    text = f"publish.url = '{url}'\n[sources.a]\ntable = 'users'\nquery = 'q'\nurl = '{url}'"
    config = load(tmp_path, text).changed({"lists.length": 3})
    settings = config.settings
    shown = repr(config), json.dumps(settings.model_dump()), settings.model_dump_json()
    assert "hunter2" not in str(shown)
    assert settings.publish.url.secret == settings.sources["a"].url.secret == url


@pytest.mark.parametrize(
    "text",
    [
        "publish = 'URL'",
        "sources = 'URL'",
        "sources.a = 'URL'",
        "sources = [{url = 'URL'}]",
        "publish.url = ['URL']",
        "publish.uri = 'URL'",
        "publish.tables = 'URL'",
        "sources.a.url = 'URL'",
    ],
)
def test_a_mistake_in_the_settings_shows_no_password(tmp_path, text):
    with pytest.raises(ConfigError) as refusal:
        load(tmp_path, text.replace("URL", URLS[0]))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("assignment", [URLS[0], f"publish.url {URLS[0]}?a=b"])
def test_a_mistake_in_set_shows_no_password(tmp_path, assignment):
    with pytest.raises(ConfigError) as refusal:
        load(tmp_path, "").changed(parse_assignments([assignment]))
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("sources", "message"),
    [
        ("a = {query = 'q'}", "needs a table"),
        ("a = {table = 'plays'}", "either a query or files"),
        ("a = {table = 'plays', files = 'f', since_column = 'id'}", "takes no url or since_column"),
        (
            "a = {table = 'plays', query = 'q', since_column = 'id', mode = 'replace'}",
            "cannot repl",
        ),
        ("a = {table = 'listens', query = 'q', mode = 'add'}", "same counts at every fetch"),
        ("a = {table = 'plays', files = 'f', key = ['id']}", "no key"),
        ("a = {table = 'forget', query = 'q', mode = 'replace'}", "for good"),
    ],
)
def test_settings_that_do_not_go_together(tmp_path, sources, message):
    with pytest.raises(ConfigError, match=f"sources.a .*{message}"):
        load(tmp_path, f"[sources]\n{sources}")
