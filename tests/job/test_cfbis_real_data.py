"""CFBIS on the public data."""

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


def test_hearts_on_lastfm_cost_no_neighbours(project, real_data):
    api = project.api()
    api.import_files("listens", real_data / "hetrec2011-lastfm-2k/user_artists.dat")
    api.run(only="neighbors")
    before = project.results()
    project.warehouse("""
        INSERT INTO ratings SELECT user_id, artist_id, 1, NULL FROM listens
        WHERE user_id IN (SELECT user_id FROM users ORDER BY 1 LIMIT 238)
        QUALIFY row_number() OVER (PARTITION BY user_id ORDER BY play_count DESC) <= 3
    """)
    api.run(only="neighbors", force=True)
    assert len(before["artist_neighbors"]) == 195_990
    assert project.results() == before
