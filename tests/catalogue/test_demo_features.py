"""The demo has something to show of feedback, impressions, promotions and outside lists."""

from recsys.data.inputs.steering import FEEDBACK_KINDS


def test_each_feature_has_rows_and_an_effect(small_demo):
    stored, published = small_demo.warehouse, small_demo.published
    assert {kind for (kind,) in stored("SELECT kind FROM feedback")} == set(FEEDBACK_KINDS)
    assert stored("SELECT DISTINCT list_name FROM outside_lists") == [("old_system",)]
    assert published("SELECT DISTINCT rank FROM recommendations WHERE source = 'promoted'") == [
        (3,)
    ]
    mailed = set(stored("SELECT user_id, artist_id FROM impressions WHERE surface = 'email'"))
    assert mailed
    assert not mailed & set(
        published("SELECT user_id, artist_id FROM shelves WHERE shelf = 'email'")
    )
