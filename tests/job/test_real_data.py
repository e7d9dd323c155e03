"""The job on the public Last.fm and MovieLens data, through the command line."""

import numpy as np
import pandas as pd

from tests.project import Project


def test_lastfm(project, real_data):
    folder = real_data / "hetrec2011-lastfm-2k"
    for table, name in (
        ("artists", "artists"),
        ("listens", "user_artists"),
        ("trust", "user_friends"),
    ):
        project.cli("import", table, folder / f"{name}.dat")
    project.cli("run")
    lists = project.lists()
    assert [len(artists) for artists in lists.values()] == [20] * 1892
    seen = set(project.warehouse("SELECT user_id, artist_id FROM listens"))
    assert not seen & {(user, artist) for user, artists in lists.items() for artist in artists}
    assert project.published("SELECT name FROM artists WHERE artist_id = '1686'") == [
        ('"Weird Al" Yankovic',)
    ]
    assert project.json("runs")[0]["ndcg"] > 0.21


def test_movielens_error(tmp_path, real_data):
    names = ["user_id", "artist_id", "rating", "rated_at"]
    ratings = pd.read_csv(real_data / "ml-100k/u.data", sep="\t", names=names)
    errors = []
    for seed in range(5):
        project, held = (
            Project(tmp_path / str(seed)),
            np.random.default_rng(seed).permutation(len(ratings)) < 20_000,
        )
        project.api().import_frame("ratings", ratings[~held])
        project.api().run(only="neighbors")
        ratings[held].to_csv(tmp_path / "pairs.csv", index=False)
        predicted = pd.DataFrame(project.json("predict", "--pairs", tmp_path / "pairs.csv"))
        errors.append(np.abs(predicted.rating.to_numpy() - ratings.rating[held].to_numpy()).mean())
    assert np.mean(errors) <= 0.713
