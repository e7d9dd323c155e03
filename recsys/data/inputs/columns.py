"""The columns that several input tables have, and the headings by which files name them."""

from dataclasses import replace

from recsys.data.inputs.declaration import Column


def extra(name: str, kind: str, headings: str = "") -> Column:
    return Column(name, kind, headings, is_extra=True)


TIME_PLAYED = (
    *("played", "listened", "heard", "streamed", "timespentlistening", "timelistening"),
    *(
        heading
        for verb in ("play", "listen", "stream")
        for form in (verb, f"{verb}ed", f"{verb}ing", f"{verb}back")
        for noun in ("time", "duration", "length")
        for heading in (form + noun, noun + form)
    ),
)
"""Headings, without a unit, for how long a play lasted."""
TRACK_LENGTH = ("duration", "length", "trackduration", "tracklength")
"""Headings, without a unit, for what may be the length of the whole track."""


def duration_headings(*units: str) -> str:
    """Such as `playedms` and `msplayed`. The time played beats what may be the track's length."""
    return ",".join(
        " ".join(f"{w}{unit} {w}in{unit} {unit}{w}" for w in words for unit in units)
        for words in (TIME_PLAYED, TRACK_LENGTH)
    )


def optional(column: Column) -> Column:
    return replace(column, kind="optional_id", required=False)


ID_OR_NAME = "artist item movie band"
USER_ID_HEADINGS = "userid uid listenerid customerid memberid accountid useridx"
USER_HEADINGS = "user listener customer member"
ARTIST_ID_HEADINGS = "artistid itemid movieid productid iid aid itemidx isbn"
MBID_HEADINGS = "artistmbid musicbrainzartistid, mbid musicbrainzid"
TIME_HEADINGS = "uts timestamp ts epoch unixtime, datetime utctime, date, time createdat updatedat"
PLAYED_AT_HEADINGS = "listenedat endtime scrobbledat datescrobbled timems"
TRUSTER_HEADINGS = (
    f"{USER_ID_HEADINGS} truster trustor trusterid trustorid, {USER_HEADINGS} username follower "
    "followerid source sourceid src from fromid fromnodeid user1 userid1 user1id usera"
)
TRUSTEE_HEADINGS = (
    "trustee trusteeid, friend followee followeeid followed target targetid dst to toid tonodeid "
    "user2 userid2 user2id userb"
)
COUNT_HEADINGS = (
    "plays playcounts listens listencount scrobbles streams totalplays numplays, count weight"
)
RATING_HEADINGS = "ratings bookrating, stars score, value, overall starrating reviewscore"
TRACK_HEADINGS = (
    "trackname tracktitle song songname songtitle, title, trackid songid recordingid trackuri"
)
DEBUT_HEADINGS = (
    "debut debutdate debutyear firstreleasedate, releasedate releasedat released releaseyear, "
    "formed formedyear yearformed, year date"
)

USER = Column(
    "user_id",
    "id",
    f"{USER_ID_HEADINGS}, {USER_HEADINGS}, username login, reviewerid, reviewer",
    required=True,
)
# Amazon's newer sets describe a product under `parent_asin`; `asin` is then one edition of it.
ARTIST = Column("artist_id", "id", ARTIST_ID_HEADINGS, required=True, last_resort="parentasin asin")
MBID = extra("artist_mbid", "mbid", MBID_HEADINGS)
# The other ways to give an artist. `artist` is an id or a name, and a credit may name guests.
NAMED_ARTIST = (
    MBID,
    replace(
        extra("artist_name", "name", "artname itemname bandname"),
        last_resort="artists artistnames",
    ),
    extra("artist_credit", "name"),
    extra("artist", "optional_id", ID_OR_NAME),
)
FRIEND = Column("friend_id", "id", TRUSTEE_HEADINGS, required=True)
GROUP = Column("group_name", "id", "group groupid, segment country plan", required=True)
TAG = Column("tag", "tag", "tagname tagvalue, genre genrename, style label, tagid", required=True)
PLAY_COUNT = Column("play_count", "count", COUNT_HEADINGS, required=True)
