"""The learned lists and suggestions, on generated services with planted structure."""

import numpy as np
import pytest

from recsys.errors import RecsysError
from recsys.models.svd import Svd
from tests.project import Project


@pytest.fixture(scope="module")
def learned(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("learned")).fill(
        users=500, artists=1200, listens_per_user=30
    )
    project.warehouse("""
        INSERT INTO trust_edges VALUES ('newcomer', '1'), ('1', 'newcomer');
        INSERT INTO listens SELECT 'loner', artist_id, play_count, NULL
            FROM listens WHERE user_id = '2';
        INSERT INTO listens SELECT 'critic', artist_id, play_count, NULL
            FROM listens WHERE user_id = '3';
        INSERT INTO ratings SELECT 'critic', artist_id, 1, NULL FROM listens WHERE user_id = '3';
    """)
    project.record = project.api(lists__because=True).run()
    return project


def sources(project, user):
    return {
        source
        for (source,) in project.published(
            "SELECT source FROM recommendations WHERE user_id = ?", [user]
        )
    }


def test_the_blend_leads_and_its_accuracy_is_recorded(learned):
    assert sources(learned, "1") == {"blend"}
    [(ndcg, popular)] = learned.warehouse(
        "SELECT accuracy.ndcg::DOUBLE, accuracy.popular_ndcg::DOUBLE FROM runs"
    )
    assert ndcg > 1.3 * popular > 0


def test_a_user_with_only_friends_gets_their_taste(learned):
    theirs = {
        artist
        for (artist,) in learned.warehouse("SELECT artist_id FROM listens WHERE user_id = '1'")
    }
    assert sources(learned, "newcomer") == {"friends"}
    assert len(theirs & set(learned.lists()["newcomer"])) >= 8


def test_a_low_rating_is_not_liking(learned):
    assert sources(learned, "critic") == {"popular"}


def test_suggestions_reach_a_user_with_no_friends(learned):
    found = learned.api().friends("loner")
    assert (len(found), found.friend_id[0]) == (10, "2")


def test_because_is_one_of_the_users_own_artists_and_off_by_default(learned, service):
    own = set(learned.warehouse("SELECT user_id, artist_id FROM listens"))
    because = learned.published(
        "SELECT user_id, because_artist_id FROM recommendations WHERE source = 'blend'"
    )
    given = [pair for pair in because if pair[1]]
    assert set(given) <= own
    assert len(given) > 0.95 * len(because)
    assert service.published("SELECT count(because_artist_id) FROM recommendations") == [(0,)]


@pytest.mark.parametrize("user", ["1", "2", "newcomer", "critic"])
def test_contributions_sum_to_the_published_score(learned, user):
    api = learned.api()
    listed = api.recommend(user).iloc[1]
    found = api.explain(user, listed.artist_id)
    assert found.contribution.sum() == pytest.approx(listed.score, abs=1e-4)
    own = learned.warehouse("SELECT artist_id FROM listens WHERE user_id = ?", [user])
    assert set(found[found.through == "artist"].through_id) <= {artist for (artist,) in own}
    friends = learned.warehouse(
        "SELECT friend_id, source FROM expanded_trust_edges WHERE user_id = ?", [user]
    )
    named = found[found.through == "friend"]
    assert set(zip(named.through_id, named.friendship, strict=True)) <= set(friends)
    assert found[found.through == "listeners"].through_id.isna().all()


def test_an_artist_outside_the_list_can_be_explained(learned):
    [(heard,)] = learned.warehouse("SELECT min(artist_id) FROM listens WHERE user_id = '1'")
    done = learned.cli("explain", "1", heard, "--all")
    assert "already knows" in done.stdout
    assert "svd" in done.stdout


def test_novelty_lowers_popularity_and_the_gate_measures_its_cost(project):
    project.fill(users=300, artists=500, listens_per_user=30)
    listeners = dict(project.warehouse("SELECT artist_id, count(*) FROM listens GROUP BY 1"))
    means, served = [], []
    for novelty in 0, 1:
        record = project.api(lists__novelty=novelty).run(only="recommendations", accept=True)
        served.append(record.accuracy["served_ndcg"])
        means.append(
            np.mean([listeners.get(a, 0) for artists in project.lists().values() for a in artists])
        )
    assert means[1] < 0.85 * means[0]
    assert served[1] < 0.95 * served[0]


def test_a_model_clearly_worse_than_popular_is_not_served(project):
    project.fill(users=500, artists=2000, taste_share=0, homophily=0, head=3, friends_per_user=2)
    record = project.api(lists__model="ltpn").run(only="recommendations")
    assert (
        record.accuracy["ndcg"] < record.accuracy["served_ndcg"] == record.accuracy["popular_ndcg"]
    )
    assert project.published("SELECT DISTINCT source FROM recommendations") == [("popular",)]


@pytest.mark.parametrize(
    "model", ["ltpn", "feltpn", "cf", "nbi", "neighbors", "friends", "popular"]
)
def test_every_list_model_can_lead_and_be_explained(project, model):
    api = project.fill().api(lists__model=model, gate__beat_popular=False)
    api.run(only="recommendations")
    assert {len(artists) for artists in project.lists().values()} == {20}
    user, artist, score = project.published(
        "SELECT user_id, artist_id, score FROM recommendations WHERE source = ?", [model]
    )[0]
    assert api.explain(user, artist).contribution.sum() == pytest.approx(score, rel=1e-5)


def test_explain_asks_for_a_run_when_the_features_are_no_longer_those_that_were_learned(
    learned, monkeypatch
):
    artist = learned.lists()["1"][0]
    swapped = Svd.features.fget
    monkeypatch.setattr(Svd, "features", property(lambda model: swapped(model)[::-1]))
    with pytest.raises(RecsysError, match="Run `recsys run`"):
        learned.api().explain("1", artist)


def test_lists_stay_steady_until_the_data_moves_on_and_force_learns_anew(project):
    def run(**options):
        record = project.api().run(only="recommendations", **options)
        note = next(stage.note for stage in record.stages if stage.stage == "recommendations")
        return "as learned before" in note, set(
            project.published("SELECT user_id, artist_id FROM recommendations WHERE rank <= 10")
        )

    project.fill(users=1000, artists=600, listens_per_user=30)
    _, first = run()
    project.insert("plays", [("7", project.lists()["7"][-1])])
    kept, second = run()
    assert kept
    assert len(first - second) < 0.005 * len(first)

    project.warehouse("DELETE FROM plays")
    assert run(force=True, accept=True) == (False, first)
    project.warehouse(
        "INSERT INTO listens SELECT 'twin ' || user_id, artist_id, play_count, NULL "
        "FROM listens WHERE user_id LIKE '%1'"
    )
    assert not run()[0]
