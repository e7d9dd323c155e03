"""Lists answer to follows, likes, skips and dislikes."""

import numpy as np
import pytest

from recsys.data.feedback import DISLIKE, FOLLOW, LIKE, SKIPS, STATE, counted
from tests.evaluation.datasets import sparse

USER = "7"


def with_tag(project, tag):
    sql = """
        SELECT artist_id FROM artist_tags JOIN listens USING (artist_id) WHERE tag = ?
        GROUP BY 1 ORDER BY count(*) DESC, 1
    """
    return [artist for (artist,) in project.warehouse(sql, [tag])]


def test_feedback_becomes_plays_on_the_users_own_scale():
    listens, ratings = sparse([[7, 7, 7, 7, 0, 0, 0]]), sparse([[0, 0, 0, 5, 0, 0, 4]])
    given = {
        STATE: sparse([[0, 0, 0, DISLIKE, FOLLOW, LIKE, 0]]),
        SKIPS: sparse([[0, 1, 21, 0, 0, 0, 0]]),
    }
    plays, rated = counted(listens, ratings, given)
    weights = np.log1p(plays.toarray()[0]) / np.log1p(7)
    assert weights == pytest.approx([1, 7 / 8, 1 / 4, 0, 2, 1.5, 0])
    assert rated.toarray().tolist() == [[0, 0, 0, 0, 0, 0, 4]]


def test_follows_alone_give_a_list_of_that_taste(live):
    metal = with_tag(live, "metal")
    live.insert("feedback", [("fan", artist, "follow") for artist in metal[:3]])
    live.api().refresh()
    listed = live.lists()["fan"]
    assert not set(listed) & set(metal[:3])
    assert len(set(listed[:10]) & set(metal)) >= 6
    assert live.published("FROM shelves WHERE user_id = 'fan' AND shelf = 'old'") == []
    assert "they like" in live.api().explanation("fan", listed[0]).summary


def test_lists_move_away_from_a_disliked_taste(live):
    genres = with_tag(live, "metal"), with_tag(live, "jazz")
    users = [f"twin {n}" for n in range(2)]
    live.insert("listens", [(u, a, 9) for u in users for genre in genres for a in genre[:8]])
    live.insert("feedback", [(users[0], artist, "dislike") for artist in genres[0][8:13]])
    live.api().refresh()
    lists = live.lists()
    with_dislikes, without = (len(set(lists[user]) & set(genres[0][13:])) for user in users)
    assert with_dislikes < without / 2
    assert "dislikes this artist" in live.api().explanation(users[0], genres[0][8]).summary
    lowered = next(a for a in lists[users[1]] if a in genres[0][13:] and a not in lists[users[0]])
    assert "dislikes and skips" in set(live.api().explain(users[0], lowered).signal)


def test_one_skip_bars_nothing_and_many_sink_an_artist(live):
    before = live.lists()
    live.insert("feedback", [(USER, before[USER][0], "skip")])
    live.warehouse(f"""
        INSERT INTO feedback SELECT '8', '{before["8"][3]}', 'skip', TIMESTAMP '2025-12-01' +
        INTERVAL (i) HOUR FROM range(30) r(i)
    """)
    live.api().refresh()
    assert before[USER][0] in live.lists()[USER][:5]
    assert before["8"][3] not in live.lists()["8"][:10]


def test_with_enough_feedback_the_blend_learns_from_it(live):
    live.warehouse("""
        INSERT INTO feedback SELECT user_id, artist_id, 'follow', last_played_at
        FROM listens WHERE play_count > 40
    """)
    live.api().run(only="recommendations")
    artist, score = live.published(
        f"SELECT artist_id, score FROM recommendations WHERE user_id = '{USER}'"
    )[0]
    parts = live.api().explain(USER, artist)
    assert "feedback" in set(parts.signal)
    assert parts.contribution.sum() == pytest.approx(score, abs=1e-4)
    assert "other candidates" not in set(parts.signal)
