"""The report, in a real browser."""

import json
import shutil
from datetime import datetime, timedelta

import pytest
from playwright.sync_api import sync_playwright

from recsys.data.synthetic import Shape
from recsys.errors import InputError
from recsys.evaluation.report.page import write_report
from recsys.models.popularity import Popularity
from recsys.warehouse.sample_data import load_sample
from tests.project import Project

MARKUP = "</svg><img src=x onerror=\"document.title='ran'\">{{ 7 * 7 }}$\\x$"
QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("report"))
    load_sample(project.config, Shape(users=150, artists=200, listens_per_user=20))
    project.warehouse("UPDATE artists SET name = ? || repeat('W', 80)", [MARKUP])
    project.warehouse("UPDATE users SET name = ?", [MARKUP + "\u202e"])
    start = datetime(2025, 3, 1)
    project.insert("runs", [(1, "failed", start, start + timedelta(seconds=2))])
    project.insert("runs", [(2, "published", start, start + timedelta(seconds=9))])
    project.insert("runs", [(3, "running", start)])
    accuracy = {"model": "nbi", "ndcg": 0.2468, "popular_ndcg": 0.1, "standard_error": 0.01}
    project.warehouse("UPDATE runs SET accuracy = ? WHERE run_id = 2", [json.dumps(accuracy)])
    stages = [(1, "friends"), (2, "friends"), (2, MARKUP[:30])]
    project.insert("run_stages", [(run, stage, "computed", start, 1.5) for run, stage in stages])
    project.insert("outcomes", [(2, "nbi", 9, 1200, 30, 12), (2, MARKUP, 1, 300, 1, 2)])
    project.config.warehouse.chmod(0o640)
    done = project.cli("report", "--examples", 2, "--set", "lists.model=nbi")
    assert done.stdout.strip() == str(project.folder / "report.html")
    return project.folder / "report.html"


@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if not program:
        pytest.skip("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.mark.parametrize("width", [360, 1280])
def test_in_a_browser(report, browser, width):
    page = browser.new_page(viewport={"width": width, "height": 800}, offline=True)
    requests, complaints = [], []
    page.on("request", lambda request: requests.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(report.as_uri())
    assert (requests, complaints) == ([report.as_uri()], [])
    assert page.evaluate("document.documentElement.scrollWidth") <= width

    captions = page.locator("figcaption").all_inner_texts()
    for caption in "The long tail", "MAE against k", "MAE against α", "Quality over runs":
        assert caption in captions
    widths = page.locator("figure > svg").evaluate_all("all => all.map(svg => svg.clientWidth)")
    assert len(widths) == len(captions)
    assert min(widths) > 300
    assert "0.2468" in page.locator("section").last.inner_text()

    assert page.locator("dl div").first.inner_text().split() == ["users", "150"]
    verdict = page.locator("section").first.inner_text()
    assert verdict.startswith("Verdict")
    assert "for nbi" in verdict
    assert "measured on a random hold-out" in verdict
    assert "31 of 1,500 listed artists were then played, against 14" in verdict
    assert "Outcomes over releases" in captions
    for section in page.locator("section:has(.models)").all():
        scored = section.locator("tbody td:first-child").all_inner_texts()
        assert sorted(section.locator(".models dt").all_inner_texts()) == sorted(scored)
    assert page.locator(".models").count() == 3
    assert Popularity.__doc__.splitlines()[0] in page.locator(".models dd").all_inner_texts()

    assert page.locator("img, script").count() == 0
    assert page.locator("article").count() == 2
    assert page.locator("article h3").first.inner_text().startswith(MARKUP + "\\u202e")
    assert page.locator("article li").first.inner_text() == MARKUP + "W" * 80
    assert MARKUP[:30] in page.locator("svg text").all_text_contents()


def test_is_no_more_readable_than_the_warehouse(report):
    assert report.stat().st_mode & 0o777 == 0o440


def test_of_an_empty_warehouse_says_what_is_missing_and_replaces_the_last(project):
    for _ in range(2):
        text = write_report(project.config, project.folder / "out" / "report.html").read_text(
            "utf-8"
        )
    for remedy in "recsys import listens", "recsys import trust", "recsys run":
        assert remedy in text


@pytest.mark.parametrize(
    ("table", "rows", "plot"),
    [
        ("listens", [("secret", "a", 3), ("secret", "b", 1), ("other", "c", 1)], "MAE against k"),
        ("ratings", [("secret", "a", 4), ("secret", "b", 4), ("other", "c", 4)], "MAE against k"),
        ("trust_edges", [("secret", "b"), ("b", "c")], "Recall at 10"),
    ],
)
def test_of_one_tiny_table_and_without_examples(project, table, rows, plot):
    project.insert(table, rows)
    text = write_report(project.config, project.folder / "r.html", examples=0).read_text("utf-8")
    assert plot in text
    assert "secret" not in text


def test_will_not_overwrite_another_kind_of_file(project):
    with pytest.raises(InputError, match=r"\.html"):
        write_report(project.config, project.config.warehouse)
