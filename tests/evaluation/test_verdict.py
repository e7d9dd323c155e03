"""What the report says at its top, and the home pages that it shows."""

import duckdb
import numpy as np
import pytest

from recsys.evaluation.estimates import Case, Estimate, Results
from recsys.evaluation.report.home_pages import home_pages_section
from recsys.evaluation.report.verdict import comparison
from tests.project import Project

NOISE = np.tile([-0.1, 0.1], 50)


def results(**ndcg):
    users = np.arange(len(NOISE))
    scores = {
        Case(model, 10): {"ndcg": Estimate.mean(users, mean + NOISE * (model == "blend"))}
        for model, mean in ndcg.items()
    }
    return Results(scores, sampled=False)


@pytest.mark.parametrize(
    ("ndcg", "headline"),
    [
        ({"blend": 0.3, "popular": 0.1}, "3.00 times as well as the all-time chart"),
        ({"blend": 0.3, "popular": 0}, "score above the all-time chart"),
        ({"blend": 0.21, "popular": 0.2}, "cannot be told apart"),
        ({"blend": 0.2, "popular": 0.1, "trending": 0.3}, "worse than the recent chart"),
    ],
)
def test_the_headline_compares_with_the_best_chart(ndcg, headline):
    sentences = comparison(results(**ndcg), "blend", "blend", "future")
    assert headline in sentences[0]
    assert "measured on the future" in sentences[1]


@pytest.fixture(scope="module")
def shelved(tmp_path_factory):
    """A published project with too little data for the blend, and two shelves for each user."""
    project = Project(tmp_path_factory.mktemp("shelved")).fill()
    project.warehouse("UPDATE users SET name = 'Secret <b>'")
    project.api().run()
    project.config.published.chmod(0o600)
    with duckdb.connect(project.config.published) as db:
        db.execute("""
            CREATE OR REPLACE TABLE shelves AS
            SELECT user_id, if(rank <= 10, 'mine', 'alike') AS shelf,
                   if(rank > 10, '1', NULL) AS seed_artist_id, (rank - 1) % 10 + 1 AS rank,
                   artist_id, score
            FROM recommendations""")
    return project


def test_a_home_page_is_the_published_shelves_in_the_order_of_the_settings(shelved):
    pages = home_pages_section(shelved.config, ["mine", "alike"], {}, 2, 0).home_pages
    assert len(pages) == 2
    names = dict(shelved.published("SELECT artist_id, name FROM artists"))
    for page in pages:
        listed = [names[artist] for artist in shelved.lists()[page.user.removeprefix("User ")]]
        assert [(s.name, s.seed_artist, [a.name for a in s.artists]) for s in page.shelves] == [
            ("mine", None, listed[:8]),
            ("alike", names["1"], listed[10:18]),
        ]


def test_the_report_shows_home_pages_and_says_that_the_blend_was_not_learned(shelved):
    text = shelved.api().report(shelved.folder / "named.html", examples=2).read_text("utf-8")
    assert text.count('class="home"') == 2
    assert text.count("Secret &lt;b&gt;") == 4  # the example lists too
    assert "too little data to learn blend, so feltpn stands in" in text
    assert "could not learn the blend" in text
    assert "no run has found a user who played a new artist" in text


def test_without_examples_the_report_names_nobody(shelved):
    text = shelved.api().report(shelved.folder / "nobody.html", examples=0).read_text("utf-8")
    assert "Secret" not in text
    assert "<article" not in text
