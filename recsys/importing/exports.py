"""The exports of music services. The manual's table of formats is generated from this list.

In SQL, `heading` is the text of that column, or NULL if the file has none. A JSON heading is a
path, such as `artists.0.name`. `owner` is the user that the file names outside its rows.
"""

from dataclasses import dataclass, field, replace

from recsys.importing.tables import LISTENS, PLAYS, Table


@dataclass(frozen=True, eq=False)
class Export:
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


WRAPPERS = ("listens", "payload.listens", "scrobbles", "track", "recenttracks.track")
"""Where a JSON object holds the list of rows."""
OWNERS = ("username", "user", "@attr.user", "recenttracks.@attr.user", "payload.user_id")
"""Where a JSON wrapper, or `user.json` in an archive, names the user."""

USER = "coalesce(`user_name`, `username`, `user`, `user_id`, `owner`)"

_MBID, _ANY, _SOME = "([0-9a-fA-F-]{36})?", ".*", ".+"
_SCROBBLE = {"artist_name": _SOME, "album": _ANY, "track": _ANY}
_NO_ARTIST = "podcasts and other plays with no artist"

_CREDIT = "`track_metadata.artist_name`"
_MAPPED, _SENT = "track_metadata.mbid_mapping", "track_metadata.additional_info"
_LISTENBRAINZ = Export(
    "ListenBrainz export",
    ("listened_at", "track_metadata.artist_name"),
    {
        "artist_mbid": f"""coalesce(`{_MAPPED}.artist_mbids.0`,
            `{_MAPPED}.artists.0.artist_mbid`, `{_SENT}.artist_mbids.0`)""",
        "artist_name": f"""first_credited({_CREDIT},
            coalesce(`{_MAPPED}.artists.0.artist_credit_name`, `{_SENT}.artist_names.0`),
            json_array_length(try_cast(
                coalesce(`{_MAPPED}.artist_mbids`, `{_SENT}.artist_mbids`) AS JSON)))""",
        "artist_credit": _CREDIT,
        "track": "`track_metadata.track_name`",
        "played_at": "coalesce(`listened_at`, `timestamp`)",
        "ms_played": f"`{_SENT}.ms_played`",
    },
)

EXPORTS = [
    Export(
        "Spotify account data: podcasts",
        ("endTime", "msPlayed", "podcastName"),
        {"artist_name": "`podcastName`", "played_at": "`endTime`"},
        {"podcasts": "`podcastName` IS NOT NULL"},
    ),
    Export(
        "Spotify account data",
        ("endTime", "msPlayed", "artistName"),
        {
            "artist_name": "`artistName`",
            "track": "`trackName`",
            "played_at": "`endTime`",
            "ms_played": "`msPlayed`",
        },
        {_NO_ARTIST: "`artistName` IS NULL"},
        stamps_end=True,
        hides_podcasts=True,
    ),
    Export(
        "Spotify extended history",
        ("ts", "ms_played", "master_metadata_album_artist_name"),
        {
            "artist_name": "`master_metadata_album_artist_name`",
            "track": "`master_metadata_track_name`",
            "played_at": "`ts`",
            "ms_played": "`ms_played`",
        },
        {
            _NO_ARTIST: "`master_metadata_album_artist_name` IS NULL",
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
    Export(
        "Last.fm API pages",
        ("name", "date.uts"),
        {
            "artist_mbid": "`artist.mbid`",
            "artist_name": "coalesce(`artist.#text`, `artist.name`)",
            "track": "`name`",
            "played_at": "`date.uts`",
        },
        {"tracks still playing": "`@attr.nowplaying` IS NOT NULL"},
    ),
    Export(
        "Last.fm scrobbles with a header",
        ("uts", "utc_time", "artist"),
        {
            "artist_mbid": "`artist_mbid`",
            "artist_name": "`artist`",
            "track": "`track`",
            "played_at": "`uts`",
        },
    ),
    Export(
        "lastfmstats",
        ("artist", "album", "albumId", "track", "date"),
        {"artist_name": "`artist`", "track": "`track`", "played_at": "`date`"},
    ),
    Export(
        "Maloja",
        ("time", "track.artists.0", "track.title"),
        {
            "artist_name": "`track.artists.0`",
            "track": "`track.title`",
            "played_at": "`time`",
            "seconds_played": "nullif(`duration`, '0')",
        },
    ),
    Export(
        "Koito",
        ("listened_at", "artists.0.aliases.0.alias"),
        {
            "artist_mbid": "primary_of(`artists`) ->> 'mbid'",
            "artist_name": "primary_of(primary_of(`artists`) -> 'aliases') ->> 'alias'",
            "track": "primary_of(`track.aliases`) ->> 'alias'",
            "played_at": "`listened_at`",
        },
    ),
    Export(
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
            _NO_ARTIST: "coalesce(`Artist Name`, `Container Artist Name`) IS NULL",
        },
    ),
    Export(
        "YouTube Music history",
        ("header", "title", "time"),
        {
            "artist_name": "regexp_replace(`subtitles.0.name`, ' - Topic$', '')",
            "track": "nullif(regexp_extract(`title`, '^Watched (.*)', 1), '')",
            "played_at": "`time`",
        },
        {
            "videos outside YouTube Music": "NOT regexp_matches(`header`, '^YouTube.Music')",
            _NO_ARTIST: "coalesce(`subtitles.0.name`, '') IN ('', 'Release - Topic')",
        },
    ),
    Export(
        "Last.fm 1K",
        {"user_id": _SOME, "played_at": r"\d{4}-\d\d-\d\dT.*", "artist_mbid": _MBID}
        | {"artist_name": _SOME, "track_mbid": _MBID, "track": _ANY},
        member="userid-timestamp-artid",
    ),
    Export(
        "Last.fm 360K",
        {"user_id": _SOME, "artist_mbid": _MBID, "artist_name": _SOME, "play_count": r"\d+"},
        table=LISTENS,
        member="usersha1-artmbid-artname",
    ),
    Export(
        "Last.fm scrobbles without a header",
        _SCROBBLE | {"played_at": r"(\d\d? \w{3} \d{4},? .*)?"},
        leave_out={"rows with no track or time": "coalesce(`track`, `played_at`) IS NULL"},
    ),
    Export(
        "The same with another form of date, given `--user`",
        _SCROBBLE | {"album": r"(\D.*)?", "played_at": r"\d+[./-]\w+[./-]\d.*|\d{9,}"},
        only_with_user=True,
    ),
    Export(
        "A portable player's .scrobbler.log",
        _SCROBBLE
        | {"number": r"-?\d*", "length": r"\d*", "mark": "[LS]", "played_at": r"\d+", "mbid": _ANY},
        {"seconds_played": "nullif(`length`, '0')"},
        {
            "comments": "`artist_name` ^@ '#' AND coalesce(`mark`, '#') ^@ '#'",
            "skips": "`mark` = 'S'",
        },
        member="scrobbler.log",
        may_lack_last_field=True,
    ),
]
