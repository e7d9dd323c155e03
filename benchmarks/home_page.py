"""Rules for groups, and lists from picks: `python -m benchmarks.home_page PART [DATASET]`.

PART is `groups` (200 groups that each bar a fifth of the catalogue), `picks` (their speed), or
`sql` (the accuracy of `sql/examples/from_picks.sql` beside that of the models).
"""

import statistics
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import datasets, timing
from benchmarks.gate import timed
from recsys import Recommender
from recsys.bundled_files import named_sql
from recsys.releases.audits import blocked_rows
from recsys.releases.release_file import reading_live, tables_of
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.database import attach
from recsys.warehouse.rules import RuleRows
from recsys.warehouse.snapshot import pull

GROUPS = 200


def copied(name, folder, settings=None):
    """A project with a copy of the dataset's inputs."""
    recommender = Recommender.init(Path(folder, "config.toml"), settings)
    source = datasets.project(name).warehouse
    with open_warehouse(recommender.config) as db:
        attach(db, source, "source")
        for table in "users", "artists", "listens", "ratings", "trust_edges":
            db.execute(f"INSERT INTO {table} FROM source.{table}")
    return recommender


def groups(folder, name="large"):
    """The lists are the popular artists: what rules cost does not depend on the model."""
    recommender = copied(name, folder, {"lists.model": "popular"})
    config = recommender.config
    recommender.run(only=["recommendations"])
    with open_warehouse(config) as db:
        timed("pull, with no rules", pull, db)
        db.execute(f"""
            INSERT INTO user_groups SELECT user_id, 'g' || hash(user_id) % {GROUPS} FROM users;
            INSERT INTO group_blocks SELECT 'g' || n, artist_id, NULL
            FROM range({GROUPS}) AS groups(n), artists WHERE hash(artist_id || ' ' || n) % 5 = 0;
            CHECKPOINT
        """)
        print(f"{len(db.table('group_blocks')):,} rules")
        group_blocks = timed("pull", pull, db).data.rules.group_blocks
        rules = timed("reading the rules for the audits", RuleRows, db)
    print(f"The run holds them in {group_blocks.nbytes / 1e6:.1f} MB.")
    with reading_live(config) as db:
        rules.load_into(db)
        sql = f"SELECT count(*) FROM ({blocked_rows(tables_of(db)['recommendations'])})"
        [(found,)] = timed("audit of the lists", lambda: db.execute(sql).fetchall())
    print(f"It finds {found:,} blocked rows in lists that were made without the rules.")
    timed("publish, once the rules are in", recommender.publish)
    timed("run", lambda: recommender.run(only=["recommendations"]))
    [artist] = recommender.sql("""
        SELECT artist_id FROM popular_artists
        ANTI JOIN (FROM group_blocked_artists WHERE group_name = 'g0') USING (artist_id)
        ORDER BY rank LIMIT 1
    """).artist_id
    cost = timing.recsys(config, "block", "--group", "g0", "--artist", artist)
    print("block, as a process: {:.2f} s, {:.2f} GB".format(*cost))


def picks(folder, name="large"):
    recommender = Recommender(datasets.project(name).path)
    recommender.run()
    chart = recommender.sql("FROM popular_artists JOIN artists USING (artist_id) ORDER BY rank")
    options = [part for artist in chart.artist_id[:3] for part in ("--artist", artist)]
    costs = [timing.recsys(recommender.config, "recommend", *options) for _ in range(5)]
    print("As a process: {:.2f} s, {:.2f} GB".format(*timing.median_cost(costs)))
    for column in "artist_id", "name":
        random = np.random.default_rng(0)
        chosen = [random.choice(chart[column], 3, replace=False) for _ in range(100)]
        times = [timing.call(lambda a=a: recommender.recommend(artists=a))[0] for a in chosen]
        print(f"In a warm API, by {column}: {1000 * statistics.median(times):.1f} ms")


def sql(folder, name="lastfm"):
    """A fifth of the users are left out of the run. Each picks three artists; the rest count."""
    recommender, random = copied(name, folder), np.random.default_rng(0)
    with open_warehouse(recommender.config) as db:
        held = db.execute("""
            SELECT list(DISTINCT artist_id ORDER BY artist_id) AS artists FROM listens
            WHERE hash(user_id) % 5 = 0 GROUP BY user_id HAVING len(artists) > 3 ORDER BY user_id
        """).fetchall()
        db.execute("""
            DELETE FROM listens WHERE hash(user_id) % 5 = 0;
            DELETE FROM trust_edges WHERE hash(user_id) % 5 = 0 OR hash(friend_id) % 5 = 0
        """)
    recommender.run(only=["recommendations"])
    discounts, scores = 1 / np.log2(np.arange(10) + 2), []
    with reading_live(recommender.config) as db:
        for (artists,) in held:
            shuffled = random.permutation(artists).tolist()
            picked, targets = shuffled[:3], shuffled[3:]
            by_sql = db.execute(named_sql("examples/from_picks"), {"picks": picked, "groups": []})
            lists = recommender.recommend(artists=picked).artist_id, by_sql.df().artist_id
            gains = [discounts @ np.isin(listed[:10], targets) for listed in lists]
            scores.append(np.array(gains) / discounts[: len(targets)].sum())
    models, query = np.mean(scores, axis=0)
    print(
        f"NDCG@10 of {len(held)} users: models {models:.4f}, SQL {query:.4f} ({query / models:.0%})"
    )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        {"groups": groups, "picks": picks, "sql": sql}[sys.argv[1]](scratch, *sys.argv[2:])
