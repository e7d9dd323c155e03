"""Simulated listeners, who use a real project day by day through its API.

They are a model of people, not people: what they show is that a method works when listeners behave
as `Habits` says. A share of each user's artists is hidden from the project. Those are the artists
that the user would take up. Each day the job runs, some users visit, look at some places of their
list, and may take up a hidden artist that they look at. Such a take-up is a *discovery*.

    listeners = Listeners(lastfm_project(folder))
    discoveries = listeners.live(days=7)
    print(discoveries.sum(axis="columns").mean())

`python -m benchmarks.listeners CONFIG [DAYS]` lets them loose on a demo, for a week by default.
"""

import os
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd

from benchmarks.datasets import REAL
from recsys import Recommender
from recsys.config.loading import DEMO_MARK

DAY = pd.Timedelta(days=1)
UNTIMED_START = pd.Timestamp("2025-01-01")
"""The first day, if the project's rows have no times. Otherwise the days follow its last time."""

PAIRS = """
    SELECT user_id, artist_id, sum(play_count)::BIGINT AS play_count, max(moment) AS moment FROM (
        SELECT user_id, artist_id, play_count, last_played_at AS moment FROM listens
        UNION ALL SELECT user_id, artist_id, 1, played_at FROM plays
    ) GROUP BY ALL ORDER BY ALL
"""


def logarithmic(positions):
    return 1 / np.log2(positions + 1)


@dataclass(frozen=True)
class Habits:
    hidden_share: float = 0.3
    visit_chance: float = 0.7
    """For each user and day."""
    shown: int = 10
    """How many places of their list a visitor is shown."""
    look_chance: Callable[[np.ndarray], np.ndarray] = logarithmic
    """For each position, from 1."""
    take_up_chance: float = 0.6
    """For a hidden artist that is looked at."""


class Listeners:
    """Making them deletes the hidden rows from the warehouse, so do it before the first run."""

    def __init__(
        self, recommender, habits=None, seed=0, table="listens", timed=True, impressions=False
    ):
        """A discovery is written to `table`: to `listens` with the count that was hidden, or to
        `plays` as one play. With `impressions`, all that a visitor is shown is written too."""
        self.recommender, self.habits = recommender, habits or Habits()
        self.table, self.timed, self.impressions = table, timed, impressions
        self.random = np.random.default_rng(seed)
        pairs = recommender.sql(PAIRS, warehouse=True)
        self.users = pd.Index(pairs["user_id"].unique(), name="user_id")
        last = pairs.pop("moment").max()
        self.today = UNTIMED_START if pd.isna(last) else last.floor("D") + DAY

        order = pd.Series(self.random.random(len(pairs))).groupby(pairs["user_id"])
        wanted = (self.habits.hidden_share * order.transform("size")).round()
        self.hidden = pairs[order.rank() <= wanted]
        with duckdb.connect(recommender.config.warehouse) as db:
            db.register("hidden", self.hidden)
            for name in "listens", "plays", "ratings":
                db.execute(
                    f"DELETE FROM {name} t USING hidden h "
                    "WHERE t.user_id = h.user_id AND t.artist_id = h.artist_id"
                )

    def live(self, days, run_every=1, after_day=None):
        """Discoveries, with a row for each user and a column for each day.

        Each day starts with a run, or between every `run_every` days with a refresh.
        `after_day` is called with the number of days that have passed.
        """
        # Listeners see only the lists, so a day that no refresh follows needs no other stage.
        found, stages = {}, ["recommendations"] if run_every == 1 else []
        for day in range(days):
            if day % run_every:
                self.recommender.refresh()
            else:
                # The gate would take the hidden rows for a loss, if they were once published.
                self.recommender.run(only=stages, accept=not day)
            found[day + 1] = self.visit()
            if after_day:
                after_day(day + 1)
        return pd.DataFrame(found)

    def visit(self):
        """One day's use of the live lists. Returns each user's discoveries."""
        habits, random = self.habits, self.random
        moments = self.today + pd.to_timedelta(random.integers(86_400, size=len(self.users)), "s")
        visits = pd.DataFrame({"user_id": self.users, "moment": moments})
        shown = self.recommender.sql(
            "SELECT user_id, artist_id, rank FROM recommendations WHERE rank <= ? ORDER BY ALL",
            [habits.shown],
        ).merge(visits[random.random(len(visits)) < habits.visit_chance])
        chances = habits.look_chance(shown["rank"].to_numpy()) * habits.take_up_chance
        taken = shown[random.random(len(shown)) < chances].merge(self.hidden)
        self._write(shown, taken)

        marked = self.hidden.merge(taken[["user_id", "artist_id"]], how="left", indicator=True)
        self.hidden = self.hidden[(marked["_merge"] == "left_only").to_numpy()]
        self.today += DAY
        return taken.groupby("user_id").size().reindex(self.users, fill_value=0)

    def _write(self, shown, taken):
        played_at = "moment + INTERVAL 1 SECOND" if self.timed else "NULL"
        count = "play_count, " if self.table == "listens" else ""
        with duckdb.connect(self.recommender.config.warehouse) as db:
            db.register("shown", shown)
            db.register("taken", taken)
            db.execute(
                f"INSERT INTO {self.table} SELECT user_id, artist_id, {count}{played_at} FROM taken"
            )
            if self.impressions:
                db.execute(
                    "INSERT INTO impressions BY NAME "
                    "SELECT user_id, artist_id, moment AS shown_at, rank AS position FROM shown"
                )


def lastfm_project(folder, overrides=None):
    """A new project that holds the Last.fm data of RECSYS_TEST_DATA."""
    recommender = Recommender.init(Path(folder, "config.toml"), overrides)
    for table, path in REAL["lastfm"].items():
        recommender.import_files(table, Path(os.environ["RECSYS_TEST_DATA"], path))
    return recommender


def main(config, days=7):
    if not (Path(config).parent / DEMO_MARK).exists():
        sys.exit("This deletes and invents listens, so it takes only a project of `recsys demo`.")
    listeners = Listeners(Recommender(config), table="plays")
    found = listeners.live(int(days), after_day=lambda day: print(f"Day {day}", flush=True))
    print(f"{len(found):,} simulated listeners made {found.to_numpy().sum():,} discoveries.")


if __name__ == "__main__":
    main(*sys.argv[1:])
