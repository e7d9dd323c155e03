"""`predicted_ratings` on the public data: personal lists that find what users go on to like."""

import numpy as np
import pandas as pd
import pytest


@pytest.mark.parametrize(
    ("table", "path", "value", "header"),
    [
        ("listens", "hetrec2011-lastfm-2k/user_artists.dat", "play_count", 0),
        ("ratings", "ml-100k/u.data", "rating", None),
    ],
)
def test_lists_are_personal_and_recall_more_than_popular(
    project, real_data, table, path, value, header
):
    rows = pd.read_csv(real_data / path, sep="\t", header=header, usecols=[0, 1, 2], dtype=str)
    rows.columns = ["user_id", "artist_id", value]
    held = np.random.default_rng(0).random(len(rows)) < 0.2
    api = project.api(lists__model="popular")
    api.import_frame(table, rows[~held])
    api.run(only=["neighbors", "predictions", "recommendations"])

    def recall(lists):
        found = rows[held].merge(lists, "left", ["user_id", "artist_id"])
        return found["rank"].notna().groupby(found.user_id).mean().mean()

    listed = api.sql("FROM predicted_ratings")
    assert recall(listed) > 1.2 * recall(api.sql("FROM recommendations"))
    assert listed.artist_id.value_counts().max() < listed.user_id.nunique() / 3
    np.testing.assert_allclose(api.predict(listed).rating, listed.rating, atol=1e-5)
