"""How many of an artist's later listeners are in the first tenth of its audience.

    python -m benchmarks.audiences [share | time SHAPE]

`share` hides every listen of some tagged Last.fm artists with ten fans or more, so that only their
five commonest tags are known, and ranks the users for each.
"""

import sys

import numpy as np

from benchmarks.accuracy_splits import fitter_on
from benchmarks.datasets import dataset, project
from benchmarks.tagged import with_tags
from recsys import Recommender
from recsys.data.sparse import column_counts, divide, row_counts, row_norms
from recsys.data.splitters import split_by_artist
from recsys.models.artist_vectors import ArtistVectors
from recsys.models.listening import Listening
from recsys.models.tag_profiles import TagProfiles
from recsys.models.taste import Taste
from recsys.ranking.audience import Audience

HIDDEN = 40


def share():
    data = with_tags(dataset("lastfm"))
    usable = np.flatnonzero((column_counts(data.listens) >= 10) & (row_counts(data.tags) > 0))
    for seed in range(11, 16):
        hidden = np.random.default_rng(seed).choice(usable, HIDDEN, replace=False)
        split = split_by_artist(data, data.listens, np.isin(np.arange(data.artists), hidden))
        fitter, found = fitter_on(split.train), {"recsys": [], "tag cosine": []}
        likes, tags = fitter.fit(Listening).likes, fitter.fit(TagProfiles).vectors
        profiles, fans = likes @ tags, fitter.fit(Taste).listeners
        audience = Audience(fitter.fit(ArtistVectors).vectors, fans, tags)
        for artist in hidden:
            later = data.listens[:, [artist]].toarray().ravel() > 0
            scores = {
                "recsys": audience.chances(likes, artist),
                "tag cosine": divide(profiles @ tags[[artist]].toarray()[0], row_norms(profiles)),
            }
            for name, each in scores.items():
                found[name].append(later[np.argsort(-each)[: data.users // 10]].sum() / later.sum())
        print(f"sample {seed}:", {name: round(float(np.mean(v)), 3) for name, v in found.items()})


def time(shape):
    """Of the whole command, on a project that has been run."""
    import subprocess
    from time import perf_counter

    config = project(shape)
    Recommender(config.path).run()
    started = perf_counter()
    command = ["--config", config.path, "audience", "1", "--size", "1000", "--format", "csv"]
    subprocess.run([sys.executable, "-m", "recsys", *command], check=True, capture_output=True)
    print(f"audience on {shape}: {perf_counter() - started:.1f} s")


if __name__ == "__main__":
    part, *arguments = sys.argv[1:] or ["share"]
    {"share": share, "time": time}[part](*arguments)
