"""A few odd rows move nobody else's lists, and real history is never taken for odd."""

import pytest

from recsys import Recommender
from recsys.models.clock import Clock
from recsys.models.component import Fitter
from recsys.models.trending import Trending
from recsys.serving.shelf_artists import days_since_arrival
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.snapshot import pull
from tests.evaluation.datasets import fitter_for
from tests.project import Project

NOW = "(SELECT max(last_played_at) FROM listens)"
DAY = 86_400


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    folder = tmp_path_factory.mktemp("odd") / "demo"
    Recommender.demo(folder)
    return Project(folder)


@pytest.fixture
def demo(template, tmp_path):
    return template.copy_to(tmp_path)


def fitted(project) -> tuple[Fitter, list[str]]:
    with open_warehouse(project.config, read_only=True) as db:
        snapshot = pull(db)
    return fitter_for(snapshot.data), snapshot.artist_ids.to_pylist()


def new_artists(project):
    fitter, ids = fitted(project)
    return {
        artist for artist, age in zip(ids, days_since_arrival(fitter), strict=True) if age <= 60
    }


def chart_leader(project):
    fitter, ids = fitted(project)
    return ids[fitter.fit(Trending).chart.order[0]]


@pytest.mark.parametrize(("users", "days"), [(1, 180), (1, 3), (12, 180), (1, 20_000)])
def test_plays_that_are_dated_ahead_do_not_move_now(template, demo, users, days):
    demo.warehouse(f"""
        INSERT INTO plays SELECT i, '7', {NOW} + INTERVAL {days} DAY + INTERVAL (j) MINUTE
        FROM range(1, {users + 1}) u(i), range(20) p(j)
    """)
    assert fitted(demo)[0].fit(Clock).now == fitted(template)[0].fit(Clock).now
    assert new_artists(demo) == new_artists(template)


def test_a_wrong_old_time_leaves_an_artist_new(demo):
    demo.warehouse(f"""
        INSERT INTO plays SELECT i, 'fresh', {NOW} - INTERVAL (i) DAY FROM range(1, 9) u(i);
        INSERT INTO plays VALUES ('20', 'fresh', '2025-02-01'), ('21', 'fresh', NULL)
    """)
    assert "fresh" in new_artists(demo)


def test_the_plays_after_a_long_pause_count(template, demo):
    demo.warehouse(f"""
        INSERT INTO plays SELECT i, 'comeback', {NOW} + INTERVAL (i) MINUTE FROM range(1, 200) u(i);
        UPDATE listens SET last_played_at = last_played_at - INTERVAL 500 DAY;
        UPDATE ratings SET rated_at = rated_at - INTERVAL 500 DAY
    """)
    assert fitted(demo)[0].fit(Clock).now > fitted(template)[0].fit(Clock).now
    assert chart_leader(demo) == "comeback"


def test_the_burst_in_the_hour_of_a_release_tops_the_chart(demo):
    demo.warehouse(f"""
        INSERT INTO plays SELECT i, 'release', {NOW} - INTERVAL (hash(i, j) % 1800) SECOND
        FROM range(1, 700) u(i), range(4) p(j)
    """)
    assert chart_leader(demo) == "release"


@pytest.mark.parametrize("cover", [0, 12])
def test_new_accounts_that_number_one_percent_reach_almost_no_list(demo, cover):
    """With `cover`, each account also plays so many well-known artists."""
    demo.warehouse(f"""
        INSERT INTO artist_tags VALUES ('pushed', 'pop', 1);
        INSERT INTO plays SELECT 'new ' || i, artist_id, {NOW} FROM range(15) u(i), (
            SELECT 'pushed' AS artist_id UNION ALL
            (SELECT artist_id FROM listens GROUP BY 1 ORDER BY count(*) DESC, 1 LIMIT {cover})
        )
    """)
    demo.api().run(only="recommendations")
    assert len(demo.published("FROM recommendations WHERE artist_id = 'pushed'")) < 0.02 * 1500
    assert not demo.published("FROM trending_artists WHERE artist_id = 'pushed'")
