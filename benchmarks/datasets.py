"""The data that the benchmarks run on, as projects under `benchmarks/work`."""

import math
import os
import shutil
import sys
from pathlib import Path

import duckdb

from recsys import Recommender
from recsys.config import load_config
from recsys.data.synthetic import Shape
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.sample_data import load_sample
from recsys.warehouse.snapshot import pull

WORK = Path(__file__).parent / "work"

REAL = {
    "lastfm": {
        "artists": "hetrec2011-lastfm-2k/artists.dat",
        "listens": "hetrec2011-lastfm-2k/user_artists.dat",
        "trust": "hetrec2011-lastfm-2k/user_friends.dat",
    },
    "movielens": {"ratings": "ml-100k/u.data"},
    "ml-1m": {"plays": "ml-1m/plays.parquet"},
    "ciaodvd": {"plays": "ciaodvd/plays.parquet"},
    "xiami": {"plays": "xiami/plays.parquet"},
    "taggings": {"plays": "hetrec2011-lastfm-2k/user_taggedartists.dat"},
    # The test rows go in as ratings, only so that both parts get the same positions.
    "yelp2018": {"listens": "yelp2018/train.parquet", "ratings": "yelp2018/test.parquet"},
}
FIRST_TAGGINGS = """
    SELECT userID AS user_id, artistID AS artist_id, min(make_date(year, month, day)) AS played_at
    FROM read_csv(?) WHERE year >= 2005 GROUP BY ALL
"""
AS_SINGLE_PLAYS = """
    INSERT INTO plays
    SELECT user_id, artist_id, last_played_at - to_seconds(n * (hash(user_id) % 200000)::INT)
    FROM (FROM listens SELECT *, unnest(range(greatest(1, floor(ln(play_count)))::INT)) AS n)
    ORDER BY 3;
    TRUNCATE listens; TRUNCATE ratings; CHECKPOINT
"""
"""As a service logs them: a row for each play, in order of time, about 2.5 for each pair."""
GENERATED = {
    "36k": Shape(users=36_000, artists=30_000),
    "large": Shape(users=360_000, artists=300_000),
    "36k-flat": Shape(users=36_000, artists=30_000, hub_tail=math.inf),
    "large-flat": Shape(users=360_000, artists=300_000, hub_tail=math.inf),
    "36k-lifelike": Shape(users=36_000, artists=30_000).lifelike(),
    "large-lifelike": Shape(users=360_000, artists=300_000).lifelike(),
    "hubs": Shape(
        users=100_000,
        artists=80_000,
        head=2,
        popularity_skew=1.1,
        hub_tail=1.05,
        activity_spread=1.2,
        listens_per_user=40,
    ),
    "tenfold": Shape(users=3_600_000, artists=3_000_000),
    "raters": Shape(
        users=6000,
        artists=3700,
        listens_per_user=400,
        taste_share=0.5,
        activity_spread=0.9,
        popularity_skew=0.9,
        rated_share=1,
        friends_per_user=0,
    ),
    "check-ins": Shape(
        users=4000,
        artists=12_000,
        listens_per_user=10,
        popularity_skew=0.8,
        taste_share=0.6,
        friends_per_user=4,
        homophily=0.2,
        rated_share=0,
        activity_spread=0.8,
    ),
    "dense": Shape(
        users=700,
        artists=200,
        listens_per_user=45,
        head=10,
        taste_share=0.3,
        friends_per_user=0,
        rated_share=0,
    ),
}


def available(names):
    """Those that can be had: the real ones need RECSYS_TEST_DATA."""
    missing = [] if os.environ.get("RECSYS_TEST_DATA") else [name for name in names if name in REAL]
    if missing:
        print(f"Skipping {', '.join(missing)}: RECSYS_TEST_DATA is not set.", file=sys.stderr)
    return [name for name in names if name not in missing]


def project(name):
    """The config of a loaded warehouse, made on first use."""
    folder, recipe = WORK / name, repr(GENERATED.get(name, name))
    if not (folder / "recipe").exists() or (folder / "recipe").read_text() != recipe:
        shutil.rmtree(folder, ignore_errors=True)
        recommender = Recommender.init(folder / "config.toml")
        for table, path in REAL.get(name, {}).items():
            source = Path(os.environ["RECSYS_TEST_DATA"], path)
            if name == "taggings":
                recommender.import_frame(table, duckdb.execute(FIRST_TAGGINGS, [str(source)]).df())
            elif source.name == "test.parquet":
                recommender.import_files(table, source, columns={"rating": "play_count"})
            else:
                recommender.import_files(table, source)
        if name in GENERATED:
            load_sample(recommender.config, GENERATED[name])
        if name == "large-lifelike":
            with open_warehouse(recommender.config) as db:
                db.execute(AS_SINGLE_PLAYS)
        (folder / "recipe").write_text(recipe)
    return load_config(folder / "config.toml")


def dataset(name):
    with open_warehouse(project(name), read_only=True) as db:
        return pull(db).data
