"""The library of iTunes or Apple Music, and what Apple's other export lacks."""

import plistlib
from datetime import datetime

import pytest

DAY = datetime(2023, 7, 1, 12)
TRACKS = [
    {"Artist": "Heron & Co", "Play Count": 4, "Play Date UTC": DAY},
    {"Artist": "Heron & Co feat. Moth", "Album Artist": "Heron & Co", "Play Count": 2},
    {"Artist": "Mothé", "Album Artist": "Moth", "Play Count": 1},
    {"Album Artist": "Wren", "Play Count": 3},
    {"Artist": "Egret"},
    {"Artist": "The Daily Pour", "Podcast": True, "Play Count": 9},
    {"Name": "Memo", "Play Count": 9},
]
LIBRARY = plistlib.dumps({"Tracks": {str(n): t for n, t in enumerate(TRACKS)}, "Playlists": []})
ENTITIES = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(12))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_library_gives_play_counts(importer, encoding):
    summary = importer.load("listens", LIBRARY.decode().encode(encoding), user="ida")
    assert importer.named("listens", "play_count, last_played_at") == [
        ("ida", "Heron & Co", 6, DAY),
        ("ida", "Mothé", 1, None),
        ("ida", "Wren", 3, None),
    ]
    assert list(summary.left_out.values()) == [1, 1, 1]


def test_a_library_is_one_users_listens(importer):
    assert "as `listens`" in importer.refusal("plays", LIBRARY, user="ida")
    assert "as `listens`" in importer.refusal("artists", LIBRARY)
    assert "--user" in importer.refusal("listens", LIBRARY)


REFUSED = {
    "expanding entities": (
        f'<!DOCTYPE plist [<!ENTITY e0 "x">{ENTITIES}]><plist><string>&e12;</string></plist>',
        "entity declarations",
    ),
    "another file": (
        '<!DOCTYPE plist [<!ENTITY e SYSTEM "config.toml">]><plist><string>&e;</string></plist>',
        "entity declarations",
    ),
    "cut off": (LIBRARY[:-90], "cut off"),
    "deep": ("<plist>" + "<array>" * 50_000 + "</array>" * 50_000 + "</plist>", "not the library"),
    "bad date": (LIBRARY.replace(b"2023-07", b"soon"), "damaged"),
    "list as artist": (plistlib.dumps({"Tracks": {"1": {"Artist": []}}}), "one value"),
    "web page": ("<html><body>History</body></html>", "CSV or JSON"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_other_markup_is_refused(importer, case):
    content, cause = REFUSED[case]
    assert cause in importer.refusal("listens", content, user="ida")


@pytest.mark.parametrize("heading", ["Album Name", "Container Artist Name"])
def test_play_activity_without_artists_says_what_to_import(importer, heading):
    content = f"{heading},Song Name,Event Type,Event Start Timestamp,Play Duration Milliseconds\n"
    content += ",Reed,PLAY_END,2023-07-01T12:00:05Z,200000\n"
    message = importer.refusal("plays", content, user="ida")
    assert "no artist column" in message
    assert "Export Library" in message
