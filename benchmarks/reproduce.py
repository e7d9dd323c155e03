"""Reruns both papers' experiments: prints their tables, and draws their figures.

    python benchmarks/reproduce.py DATA

DATA holds `hetrec2011-lastfm-2k` and `ml-100k`. `docs/reproduction.md` discusses the results.
"""

import tempfile
from dataclasses import replace
from pathlib import Path

import click
import matplotlib
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from recsys.config import override
from recsys.config.settings import Settings
from recsys.data.dataset import Dataset
from recsys.data.rules import Rules
from recsys.data.sparse import row_counts
from recsys.errors import RecsysError
from recsys.evaluation import plots
from recsys.evaluation.estimates import Case, Results, with_margins
from recsys.evaluation.options import Options
from recsys.evaluation.ratings import RATING_MODELS, evaluate_variants
from recsys.evaluation.scoring import evaluate_data, new_fitter
from recsys.evaluation.splits import repeated, split_links
from recsys.importing import import_files
from recsys.registry import LINK_INDICES
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.project import init_project
from recsys.warehouse.snapshot import pull

IMAGES = Path(__file__).parent.parent / "docs" / "images"
LASTFM = {
    "listens": "hetrec2011-lastfm-2k/user_artists.dat",
    "trust": "hetrec2011-lastfm-2k/user_friends.dat",
}
MOVIELENS = {"ratings": "ml-100k/u.data"}
PAPER_CFBIS = {
    "cfbis.shrinkage": 0,
    "cfbis.damping": 0,
    "cfbis.min_common": 1,
    "cfbis.center": "item_mean",
}
SAMPLED_USERS, FEWEST_ARTISTS = 990, 10
LENGTHS = (2, 5, 10, 20, 40, 60, 80, 100)
FIGURE_4_K = (10, 50, 100, 150, 200, 250, 300)
CURVE_K = (20, 30, 40, 50, 60, 70, 80, 90, 100, 120, 140, 160, 180, 200)
ALPHAS = [tenths / 10 for tenths in range(11)]
TWO_COSINES = ("cosine", "adjusted_cosine")
FORMULAS = ("cfbis1", "cfbis2", "cfbis3", "cfbis4")


def load(folder: Path, files: dict[str, str]) -> Dataset:
    """The files as a run would see them after `recsys import`."""
    with tempfile.TemporaryDirectory() as scratch:
        config = init_project(Path(scratch) / "config.toml")
        for table, name in files.items():
            import_files(config, table, folder / name)
        with open_warehouse(config, read_only=True) as db:
            return pull(db).data


def paper_sample(data: Dataset, seed: int) -> Dataset:
    """990 users with ten artists or more, and the friendships among them."""
    eligible = np.flatnonzero(row_counts(data.listens) >= FEWEST_ARTISTS)
    users = np.sort(np.random.default_rng(seed).choice(eligible, SAMPLED_USERS, replace=False))
    trust = data.trust[users][:, users].sorted_indices()
    rules = Rules.none(len(users), data.artists)
    return Dataset(data.listens[users], data.ratings[users], trust, rules)


def table_1(data: Dataset, options: Options) -> None:
    options = replace(options, models=list(LINK_INDICES))
    results = evaluate_data(data, Settings(), "links", options)
    table = results.table()
    splits = repeated(split_links, new_fitter(data, Settings()), options)
    scored = np.mean([len(split.users) for split in splits]) / data.users
    shown = with_margins(table).assign(
        precision_of_all=scored * table["precision"],
        recall_of_all=scored * table["recall"] + 1 - scored,
    )
    show("Table 1; of_all counts users with no held-out friend as precision 0, recall 1", shown)
    for metric in "auc", "precision", "recall":
        rival = table[table["model"] != "srw"].nlargest(1, metric)["model"].item()
        compare(results, metric, Case("srw", 10), Case(rival, 10))


def feltpn_figure_4(data: Dataset, options: Options, path: Path) -> None:
    options = replace(options, models=("feltpn", "ltpn", "cf", "nbi"), lengths=LENGTHS)
    results = evaluate_data(data, Settings(), "lists", options)
    table = results.table()
    show("FELTPN, Figure 4", with_margins(table))
    for length in LENGTHS:
        for metric in "precision", "recall":
            compare(results, metric, Case("feltpn", length), Case("ltpn", length))
    metrics = "precision", "recall", "inter_diversity", "intra_diversity", "popularity"
    draw(
        path,
        [(f"({a})", table, metric, "length") for a, metric in zip("abcde", metrics, strict=True)],
    )


def cfbis_figures(data: Dataset, options: Options, path: Path) -> None:
    runs = {(s, "nn", k, 0.5) for s in (*TWO_COSINES, "pearson") for k in FIGURE_4_K}
    runs |= {(s, m, k, 0.5) for s in TWO_COSINES for m in ("nn", "rnn", *FORMULAS) for k in CURVE_K}
    runs |= {(s, "cfbis3", 70, alpha) for s in TWO_COSINES for alpha in ALPHAS}
    runs |= {("pearson", model, 70, 0.5) for model in ("nn", *FORMULAS)}
    plan = pd.DataFrame(runs, columns=["similarity", "method", "k", "α"])
    plan = plan.sort_values(["similarity", "k", "method", "α"], ignore_index=True)
    variants = {
        f"{similarity} {method} k={k} α={alpha}": {
            "cfbis.similarity": similarity,
            "cfbis.k": k,
            "cfbis.reverse_k": k,
            "cfbis.alpha": alpha,
            **RATING_MODELS[method],
        }
        for similarity, method, k, alpha in plan.itertuples(index=False)
    }
    whole = new_fitter(data, override(Settings(), PAPER_CFBIS))
    results = evaluate_variants(whole, variants, options)
    table = results.table().join(plan)
    even = table[table["α"] == 0.5]
    for metric in "mae", "coverage":
        wide = even.pivot(index="k", columns=["similarity", "method"], values=metric)
        show(f"CFBIS, {metric} at α = 0.5", wide.reset_index())
    by_alpha = table.query("method == 'cfbis3' and k == 70 and similarity != 'pearson'")
    wide = by_alpha.pivot(index="α", columns="similarity", values="mae")
    show("CFBIS, Figure 6", wide.reset_index())
    for similarity in TWO_COSINES:
        for method in FORMULAS:
            cases = (Case(f"{similarity} {name} k=70 α=0.5") for name in (method, "nn"))
            compare(results, "mae", *cases)

    curves = even[even["k"].isin(CURVE_K) & (even["similarity"] != "pearson")]
    one_set = curves[curves["method"].isin(["nn", "rnn"])]
    formulas = curves[curves["method"] != "rnn"].assign(model=curves["method"])
    similarities = even[(even["method"] == "nn") & even["k"].isin(FIGURE_4_K)]
    panels = [
        ("Figure 4: similarities", similarities.assign(model=even["similarity"]), "k"),
        (
            "Figure 5: NN or RNN",
            one_set.assign(model=even["similarity"] + " " + even["method"]),
            "k",
        ),
        ("Figure 6: formula 3, k = 70", by_alpha.assign(model=table["similarity"]), "α"),
        ("Figure 7: cosine", formulas.query("similarity == 'cosine'"), "k"),
        ("Figure 8: adjusted cosine", formulas.query("similarity == 'adjusted_cosine'"), "k"),
    ]
    draw(path, [(title, rows, "mae", along) for title, rows, along in panels])


def compare(results: Results, metric: str, first: Case, second: Case) -> None:
    difference = results.scores[first][metric] - results.scores[second][metric]
    length = f" at {first.length}" if first.length else ""
    click.echo(
        f"{metric}{length}, {first.model} − {second.model}: "
        f"{difference.value:+.4f} ±{difference.margin:.4f}"
    )


def show(title: str, table: pd.DataFrame) -> None:
    text = table.to_string(index=False, float_format="{:.4f}".format, na_rep="")
    click.echo(f"\n{title}\n{text}\n")


def draw(path: Path, panels: list[tuple[str, pd.DataFrame, str, str]]) -> None:
    with matplotlib.rc_context(plots.STYLE):
        figure = Figure((12, 7.6))
        for place, (title, rows, metric, along) in enumerate(panels, start=1):
            axes = figure.add_subplot(2, 3, place, title=title)
            plots.lines(axes, rows, metric, along, bands=False)
            columns = 2 if rows["model"].nunique() == 4 else 3
            axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.17), ncols=columns)
        path.parent.mkdir(parents=True, exist_ok=True)
        figure.savefig(path, dpi=100)


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--repeats", type=click.IntRange(1), default=30, show_default=True)
@click.option("--seed", type=click.IntRange(0), default=0, show_default=True)
@click.option("--images", type=click.Path(file_okay=False, path_type=Path), default=IMAGES)
def main(data: Path, repeats: int, seed: int, images: Path) -> None:
    options = Options(repeats=repeats, seed=seed)
    try:
        sample, ratings = paper_sample(load(data, LASTFM), seed), load(data, MOVIELENS)
    except RecsysError as error:
        raise click.ClickException(str(error)) from None
    click.echo(f"Sample: {sample.listens.nnz:,} listens, {sample.trust.nnz // 2:,} friendships.")
    table_1(sample, options)
    feltpn_figure_4(sample, options, images / "feltpn.png")
    cfbis_figures(ratings, options, images / "cfbis.png")


if __name__ == "__main__":
    main()
