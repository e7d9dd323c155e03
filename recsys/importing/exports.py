"""The exports of music services. The manual's table of formats is generated from this list.

In SQL, `heading` is the text of that column, or NULL if the file has none. A JSON heading is a
path, such as `artists.0.name`. `owner` is the user that the file names outside its rows.
"""

import re
from dataclasses import dataclass, field, replace

from recsys.importing.tables import LISTENS, PLACEHOLDERS, PLAYS, Table

HEADING = re.compile("`([^`]+)`")


@dataclass(frozen=True, eq=False)
class ServiceExport:
    name: str
    signature: tuple[str, ...] | dict[str, str]
    """Headings that it always has. Without a header: each field's name and pattern, in order."""
    columns: dict[str, str] = field(default_factory=dict)
    """Besides the `USER`, and the fields without a header that have a column's own name."""
    leave_out: dict[str, str] = field(default_factory=dict)
    table: Table = PLAYS
    member: str = ""
    """Its file's name in an archive, if it has no headings to know it by."""
    stamps_end: bool = False
    hides_podcasts: bool = False
    may_lack_last_field: bool = False
    only_with_user: bool = False
    """Without `--user`, its first field is as likely a user."""
    is_in_utc: bool = False
    """Its times are UTC, though they do not say so."""
    utc_line: str = ""
    """Unless the file starts with this line, its epoch times count on the local clock."""
    is_workbook: bool = False
    """Its times may be a spreadsheet's day numbers."""
    without_artists: str = ""
    """What to do about a version of this export that names no artists."""

    @property
    def headings(self) -> list[str]:
        """Those that its SQL reads."""
        sql = " ".join([*self.columns.values(), *self.leave_out.values()])
        return list(dict.fromkeys(HEADING.findall(sql)))


WRAPPERS = ("listens", "payload.listens", "scrobbles", "track", "recenttracks.track")
"""Where a JSON object holds the list of rows."""
OWNERS = ("username", "user", "@attr.user", "recenttracks.@attr.user", "payload.user_id")
"""Where a JSON wrapper, or `user.json` in an archive, names the user."""

USER = "coalesce(`user_name`, `username`, `user`, `user_id`, `owner`)"

_MBID, _ANY, _SOME = "([0-9a-fA-F-]{36})?", ".*", ".+"
_SCROBBLE = {"artist_name": _SOME, "album": _ANY, "track": _ANY}
NO_ARTIST = "podcasts and other plays with no artist"

# YouTube calls an artist's automatic channel "Artist - Topic", in the language of the account.
_TOPIC = (
    "topic|thema|tema|téma|temă|tēma|thème|sujet|temat|teema|aihe|emne|ämne|efni|onderwerp"
    "|argomento|tópico|assunto|subiect|témakör|konu|mövzu|mavzu|topik|paksa|mada|gaia"
    "|chủ đề|тема|тэма"
    "|тақырып|сэдэв|θέμα|թեմա|თემა|נושא|موضوع|الموضوع|विषय|বিষয়|தலைப்பு|หัวข้อ"
    "|トピック|주제|主题|主題"
)
_TOPIC_SUFFIX = rf"(?i)(\pZ[-–—]\pZ|\pZ?[:：(（]\pZ?)({_TOPIC})[)）]?\p{{Cf}}*$"
_CHANNEL = "`subtitles.0.name`"

_CREDIT = "`track_metadata.artist_name`"
_MAPPED, _SENT = "track_metadata.mbid_mapping", "track_metadata.additional_info"
_MAPPED_MBID = f"coalesce(`{_MAPPED}.artist_mbids.0`, `{_MAPPED}.artists.0.artist_mbid`)"
_LISTENBRAINZ = ServiceExport(
    "ListenBrainz export",
    ("listened_at", "track_metadata.artist_name"),
    {
        "artist_mbid": f"coalesce({_MAPPED_MBID}, `{_SENT}.artist_mbids.0`)",
        "artist_name": f"""first_credited({_CREDIT},
            coalesce(`{_MAPPED}.artists.0.artist_credit_name`, `{_SENT}.artist_names.0`),
            json_array_length(try_cast(
                coalesce(`{_MAPPED}.artist_mbids`, `{_SENT}.artist_mbids`) AS JSON)))""",
        "artist_credit": _CREDIT,
        "track": "`track_metadata.track_name`",
        "played_at": "coalesce(`listened_at`, `timestamp`)",
        "ms_played": f"`{_SENT}.ms_played`",
        "seconds_played": f"`{_SENT}.duration_played`",
        "verified_mbid": _MAPPED_MBID,
    },
)
_LASTFM_PAGES = ServiceExport(
    "Last.fm API pages",
    ("name", "date.uts"),
    {
        "artist_mbid": "`artist.mbid`",
        "artist_name": "coalesce(`artist.#text`, `artist.name`)",
        "track": "`name`",
        "played_at": "`date.uts`",
    },
    {"tracks still playing": "`@attr.nowplaying` IS NOT NULL"},
)
APPLE_LIBRARY = ServiceExport(
    "iTunes or Apple Music library",
    ("Persistent ID", "Album Artist", "Play Count", "Play Date UTC"),
    {
        "artist_name": "without_guests(`Artist`, `Album Artist`)",
        "play_count": "`Play Count`",
        "last_played_at": "`Play Date UTC`",
    },
    {
        "podcasts, audiobooks and films": "'True' IN "
        "(`Podcast`, `Audiobook`, `iTunesU`, `Movie`, `TV Show`)",
        "tracks never played": "coalesce(`Play Count`, '0') = '0'",
        PLACEHOLDERS: "is_placeholder(coalesce(`Artist`, `Album Artist`, 'Unknown Artist'))",
    },
    table=LISTENS,
)

EXPORTS = [
    ServiceExport(
        "Spotify account data: podcasts",
        ("endTime", "msPlayed", "podcastName"),
        {"artist_name": "`podcastName`", "played_at": "`endTime`"},
        {"podcasts": "`podcastName` IS NOT NULL"},
    ),
    ServiceExport(
        "Spotify account data",
        ("endTime", "msPlayed", "artistName"),
        {
            "artist_name": "`artistName`",
            "track": "`trackName`",
            "played_at": "`endTime`",
            "ms_played": "`msPlayed`",
        },
        {NO_ARTIST: "`artistName` IS NULL"},
        stamps_end=True,
        hides_podcasts=True,
        is_in_utc=True,
    ),
    ServiceExport(
        "Spotify extended history",
        ("ts", "ms_played", "master_metadata_album_artist_name"),
        {
            "artist_name": "`master_metadata_album_artist_name`",
            "track": "`master_metadata_track_name`",
            "played_at": "`ts`",
            "ms_played": "`ms_played`",
        },
        {
            NO_ARTIST: "`master_metadata_album_artist_name` IS NULL",
            "private plays": "try_cast(`incognito_mode` AS BOOLEAN)",
        },
        stamps_end=True,
    ),
    _LISTENBRAINZ,
    replace(
        _LISTENBRAINZ,
        name="ListenBrainz dump",
        signature=("timestamp", "track_metadata.artist_name"),
    ),
    _LASTFM_PAGES,
    replace(
        _LASTFM_PAGES,
        name="The same with only the track now playing",
        signature=("name", "@attr.nowplaying"),
    ),
    ServiceExport(
        "Last.fm scrobbles with a header",
        ("uts", "utc_time", "artist"),
        {
            "artist_mbid": "`artist_mbid`",
            "artist_name": "`artist`",
            "track": "`track`",
            "played_at": "`uts`",
        },
    ),
    ServiceExport(
        "lastfmstats",
        ("artist", "album", "albumId", "track", "date"),
        {"artist_name": "`artist`", "track": "`track`", "played_at": "`date`"},
    ),
    ServiceExport(
        "Maloja",
        ("time", "track.artists.0", "track.title"),
        {
            "artist_name": "album_artist_among(`track.artists`, `track.album.artists`)",
            "track": "`track.title`",
            "played_at": "`time`",
            "seconds_played": "nullif(`duration`, '0')",
        },
    ),
    ServiceExport(
        "Koito",
        ("listened_at", "artists.0.aliases.0.alias"),
        {
            "artist_mbid": "primary_of(`artists`) ->> 'mbid'",
            "artist_name": "primary_of(primary_of(`artists`) -> 'aliases') ->> 'alias'",
            "track": "primary_of(`track.aliases`) ->> 'alias'",
            "played_at": "`listened_at`",
        },
    ),
    ServiceExport(
        "Apple Music play activity",
        ("Event Type", "Event Start Timestamp", "Play Duration Milliseconds"),
        {
            "artist_name": "coalesce(`Artist Name`, `Container Artist Name`)",
            "track": "coalesce(`Content Name`, `Song Name`)",
            "played_at": "coalesce(`Event Start Timestamp`, `Event End Timestamp`)",
            "ms_played": "`Play Duration Milliseconds`",
        },
        {
            "events other than the end of a play": "`Event Type` IS DISTINCT FROM 'PLAY_END'",
            NO_ARTIST: "coalesce(`Artist Name`, `Container Artist Name`) IS NULL",
        },
        is_in_utc=True,
        without_artists="Import the library instead: in Music or iTunes choose File > Library > "
        "Export Library, and import that XML file as `listens`.",
    ),
    APPLE_LIBRARY,
    ServiceExport(
        "Deezer listening history",
        ("Song Title", "Artist", "ISRC", "Listening Time", "Date"),
        {
            "artist_name": "`Artist`",
            "track": "`Song Title`",
            "played_at": "`Date`",
            "seconds_played": "`Listening Time`",
        },
        is_workbook=True,
    ),
    ServiceExport(
        "YouTube Music history",
        ("header", "title", "time"),
        {
            "artist_name": f"regexp_replace({_CHANNEL}, '{_TOPIC_SUFFIX}|( -)? official$', '')",
            "track": "nullif(regexp_extract(`title`, '^Watched (.*)', 1), '')",
            "played_at": "`time`",
        },
        {
            "videos outside YouTube Music": "NOT regexp_matches(`header`, '^YouTube.Music')",
            NO_ARTIST: f"{_CHANNEL} IS NULL "
            f"OR regexp_matches({_CHANNEL}, '^Release{_TOPIC_SUFFIX}')",
        },
    ),
    ServiceExport(
        "Last.fm 1K",
        {"user_id": _SOME, "played_at": r"\d{4}-\d\d-\d\dT.*", "artist_mbid": _MBID}
        | {"artist_name": _SOME, "track_mbid": _MBID, "track": _ANY},
        member="userid-timestamp-artid",
    ),
    ServiceExport(
        "Last.fm 360K",
        {"user_id": _SOME, "artist_mbid": _MBID, "artist_name": _SOME, "play_count": r"\d+"},
        table=LISTENS,
        member="usersha1-artmbid-artname",
    ),
    ServiceExport(
        "Last.fm scrobbles without a header",
        _SCROBBLE | {"played_at": r"(\d\d? \w{3} \d{4},? .*)?"},
        leave_out={"rows with no track or time": "coalesce(`track`, `played_at`) IS NULL"},
    ),
    ServiceExport(
        "The same with another form of date, given `--user`",
        _SCROBBLE | {"album": r"(\D.*)?", "played_at": r"\d+[./-]\w+[./-]\d.*|\d{9,}"},
        only_with_user=True,
    ),
    ServiceExport(
        "A portable player's .scrobbler.log",
        _SCROBBLE
        | {"number": r"-?\d*", "length": r"\d*", "mark": "[LS]", "played_at": r"\d+", "mbid": _ANY},
        {"seconds_played": "if(`mark` = 'S', '0', nullif(`length`, '0'))"},
        {"comments": "`artist_name` ^@ '#' AND coalesce(`mark`, '#') ^@ '#'"},
        member="scrobbler.log",
        utc_line="#TZ/UTC",
        may_lack_last_field=True,
    ),
]
