"""The look-ups, and every other command, on a small and a large warehouse."""

import shutil
import statistics
from functools import partial
from typing import get_args

import duckdb

from benchmarks.datasets import WORK, dataset, project
from benchmarks.timing import call, heading, median_cost, recsys, row
from recsys import Recommender
from recsys.config import load_config, override
from recsys.config.models import LinkIndex, Similarity
from recsys.config.settings import Settings
from recsys.kernels.engine import Engine
from recsys.machine import thread_count
from recsys.models.component import Fitter
from recsys.models.friend_inference import InferredFriends
from recsys.models.neighbors import Neighbors

ID_FORMS = {
    "numeric": "i::VARCHAR",
    "UUID": "md5(i::VARCHAR)::UUID::VARCHAR",
    "long prefix": "'https://example.org/users/' || i",
}


def published(name):
    config = project(name)
    recsys(config, "run", "--accept")
    return config


def time_lookups(repeats):
    config = published("large")
    heading("Whole process, large", "Seconds")
    for command in ["--help"], ["recommend", "1"], ["status"]:
        row(
            " ".join(command),
            median_cost([recsys(config, *command) for _ in range(3 * repeats)]).seconds,
        )
    heading("One of 360,000 users' lists by SQL", "Milliseconds")
    for form, expression in ID_FORMS.items():
        shutil.rmtree(WORK / "ids", ignore_errors=True)
        recommender = Recommender.init(WORK / "ids/config.toml", {"lists.model": "popular"})
        with duckdb.connect(recommender.config.warehouse) as db:
            db.execute(
                f"INSERT INTO listens SELECT {expression}, i % 100, 1, NULL FROM range(360000) r(i)"
            )
            users = db.sql("SELECT user_id FROM listens USING SAMPLE 300").fetchall()
        recommender.run(only="recommendations")
        with duckdb.connect(recommender.config.published, read_only=True) as db:
            query = "SELECT artist_id, score FROM recommendations WHERE user_id = ? ORDER BY rank"
            times = [
                call(lambda user=user, query=query: db.execute(query, user).fetchall())[0]
                for user in users
            ]
        row(form, 1000 * statistics.median(times))


def time_commands(repeats):
    """Once each. The commands that change things work on a copy."""
    costs = {}
    for name in "36k", "large":
        shutil.rmtree(WORK / "copy", ignore_errors=True)
        shutil.copytree(published(name).path.parent, WORK / "copy")
        config = load_config(WORK / "copy/config.toml")
        artist = Recommender(config.path).recommend("1").artist_id[0]
        with duckdb.connect(config.warehouse, read_only=True) as db:
            db.execute(
                "COPY (SELECT user_id, artist_id FROM listens USING SAMPLE 200000) TO "
                f"'{WORK}/pairs.csv'"
            )
        commands = {
            "similar": ["similar", artist],
            "friends": ["friends", "1"],
            "predict": ["predict", "1", artist],
            "predict --pairs (200,000)": [
                "predict",
                "--pairs",
                WORK / "pairs.csv",
                "--format",
                "csv",
            ],
            "explain": ["explain", "1", artist],
            "evaluate links": ["evaluate", "links", "--model", "srw"],
            "evaluate lists": ["evaluate", "lists", "--model", "feltpn"],
            "evaluate ratings": ["evaluate", "ratings", "--model", "cfbis"],
            "block for one user": ["block", "--artist", artist, "--user", "1"],
            "block for everyone": ["block", "--artist", artist],
            "unblock": ["unblock", "--artist", artist],
            "forget": ["forget", "2", "--yes"],
            "export": ["export"],
        }
        for label, command in commands.items():
            costs.setdefault(label, []).append(recsys(config, *command).seconds)
        for label, seconds in time_methods(name).items():
            costs.setdefault(label, []).append(seconds)
    heading("Command or method", "36k", "large")
    for label, seconds in costs.items():
        row(label, *seconds)


def time_methods(name):
    """Each similarity, and each link index that runs at any size, less the pull and the write."""
    data, times = dataset(name), {}
    methods = [
        ("cfbis.similarity", value, Neighbors) for value in get_args(Similarity) if value != "auto"
    ]
    methods += [("friends.index", value, InferredFriends) for value in get_args(LinkIndex)[:-3]]
    for setting, value, result in methods:
        fitter = Fitter(data, override(Settings(), {setting: value}), Engine(thread_count()))
        times[value] = call(partial(fitter.fit, result))[0]
    return times
