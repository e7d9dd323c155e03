"""Makes each user's home page as their arm says, and the rows that record it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from recsys.config.experiments import CONTROL
from recsys.data.batch import UserBatch
from recsys.data.ranked import RankedLists
from recsys.data.rows import TableRows, TextColumn
from recsys.data.sparse import Array, values_at
from recsys.experiments.assignment import Arm, salted
from recsys.experiments.interleaving import team_draft
from recsys.experiments.variants import FittedArm, HomePageWithVariants
from recsys.releases.tables import ResultTable
from recsys.serving import steps
from recsys.serving.home_page import HomePageModel
from recsys.serving.pages import Pages, Placed
from recsys.warehouse import experiment_log

ASSIGNMENTS = ResultTable.of_labels(experiment_log.ASSIGNMENTS, "user_id", "experiment", "variant")
PLACEMENTS = ResultTable.of_labels(
    experiment_log.PLACEMENTS, "user_id", "artist_id", "experiment", "variant"
)
VARIANTS = replace(
    ResultTable.of_labels(experiment_log.VARIANTS, None, *Arm._fields[1:]), keys=Arm._fields[:1]
)
TABLES = ASSIGNMENTS, PLACEMENTS, VARIANTS

PageRows = Callable[[HomePageModel, Pages, list[str]], Iterable[TableRows]]
"""Turns pages into rows, given the names of their sources."""


def variant_rows(arms: Sequence[Arm]) -> TableRows:
    places = np.arange(len(arms))
    columns = {name: [getattr(arm, name) for arm in arms] for name in Arm._fields}
    return TableRows(
        VARIANTS.name,
        _one_entry_each(len(arms)),
        {name: TextColumn(places, texts) for name, texts in columns.items()},
    )


def rows_by_arm(
    control: HomePageWithVariants, batch: UserBatch, page_rows: PageRows
) -> Iterator[TableRows]:
    """The batch's rows of each table, in the order of its users."""
    parts: dict[str, list[TableRows]] = {}
    for arm, users in control.arms_of(batch):
        for rows in _arm_rows(control, arm, batch[users], page_rows):
            lists = rows.lists._replace(rows=users[rows.lists.rows])
            parts.setdefault(rows.table, []).append(rows._replace(lists=lists))
    texts = _all_texts(control)
    return (_merged(each, texts) for each in parts.values())


def _arm_rows(
    control: HomePageModel, arm: FittedArm, batch: UserBatch, page_rows: PageRows
) -> Iterator[TableRows]:
    model = arm.model(control)
    if arm.interleaves:
        names = list(dict.fromkeys([*control.lists.names, *model.lists.names]))
        pages, in_variant = _interleaved(control, model, batch, arm.experiment, names)
        yield from page_rows(control, pages, names)
        drafted = pages.main.sources != names.index("promoted")
        columns = {
            "experiment": _repeated(arm.experiment, np.count_nonzero(drafted)),
            "variant": TextColumn(in_variant[drafted], [CONTROL, arm.variant]),
        }
        yield TableRows(PLACEMENTS.name, pages.main.lists.keep(drafted), columns)
    else:
        yield from page_rows(model, steps.make_pages(model, batch), model.lists.names)
    labels = {"experiment": arm.experiment, "variant": arm.variant}
    columns = {name: _repeated(text, len(batch)) for name, text in labels.items()}
    yield TableRows(ASSIGNMENTS.name, _one_entry_each(len(batch)), columns)


def _listed(model: HomePageModel, batch: UserBatch) -> Pages:
    """Pages with their main lists, before promotions."""
    pages = steps.start_pages(model, batch)
    for step in steps.LIST_STEPS:
        step(model, pages)
    return pages


def _interleaved(
    control: HomePageModel, variant: HomePageModel, batch: UserBatch, salt: str, names: list[str]
) -> tuple[Pages, Array]:
    """The pages, and 1 for each artist of the main lists that the variant placed.

    A boost changes a score, so each side applies it before the draft. A pin has a rank, so it comes
    after. `names` are those of both sides' sources, the control's first.
    """
    assert batch.experiment_keys is not None
    pages, theirs = _listed(control, batch), _listed(variant, batch)
    _promote(control, pages, pins=False)
    _promote(variant, theirs, pins=False)
    keys, width = salted(batch.experiment_keys, salt), pages.excluded.shape[1]
    lists, entries = team_draft(pages.main.lists, theirs.main.lists, keys, control.length)
    renamed = _recoded(TextColumn(theirs.main.sources, variant.lists.names), names)
    sources = np.append(pages.main.sources, renamed)[entries]
    in_variant = entries >= len(pages.main.sources)

    def carried(values: Array, to: RankedLists) -> Array:
        """The drafted entries' values, at the entries of other lists; −1 where there is none."""
        matrix = lists._replace(scores=values + 1).block(width).sorted_indices()
        return np.asarray(values_at(matrix, to.owners(), to.columns), np.int32) - 1

    pages.main = Placed(lists, sources)
    _promote(control, pages, pins=True)
    steps.give_reasons(control, pages)
    # A shelf takes the main list source by source, which would put one side ahead of the other.
    unpromoted = lists.keep(sources != names.index("promoted"))
    pages.unpromoted = Placed(unpromoted, np.zeros(len(unpromoted.columns), np.int32))
    steps.fill_shelves(control, pages)
    if shelved := pages.shelves:
        true = carried(np.where(sources == names.index("promoted"), 0, sources), shelved.lists)
        from_list = (shelved.sources == 0) & (true >= 0)
        pages.shelves = shelved._replace(sources=np.where(from_list, true, shelved.sources))
    return pages, carried(in_variant, pages.main.lists)


def _promote(model: HomePageModel, pages: Pages, pins: bool) -> None:
    """Place only the pins, or only the boosts."""
    if promotions := pages.promotions:
        artists = np.where((promotions.pin_ranks > 0) == pins, promotions.artists, -1)
        some = replace(pages, promotions=promotions._replace(artists=artists))
        steps.place_promotions(model, some)
        pages.main = some.main


def _all_texts(control: HomePageWithVariants) -> dict[str, list[str]]:
    """By column, every text that any arm can give, so that all batches share their codes."""
    arms = control.experiments.arms if control.experiments else ()
    models = [control, *(arm.model(control) for arm in arms)]
    texts = {
        "source": [name for model in models for name in model.lists.names],
        "shelf": [name for model in models if model.shelves for name in model.shelves.names],
        "experiment": [arm.experiment for arm in arms],
        "variant": [arm.variant for arm in arms],
    }
    return {column: list(dict.fromkeys(names)) for column, names in texts.items()}


def _merged(parts: Sequence[TableRows], texts: Mapping[str, list[str]]) -> TableRows:
    lists = RankedLists.join(part.lists for part in parts)
    owners, entries = (np.argsort(each, kind="stable") for each in (lists.rows, lists.owners()))
    columns = {}
    for name in parts[0].columns:
        codes = [_recoded(part.columns[name], texts.get(name)) for part in parts]
        columns[name] = TextColumn(np.concatenate(codes)[entries], texts.get(name))
    ordered = RankedLists(
        lists.rows[owners], lists.counts[owners], lists.columns[entries], lists.scores[entries]
    )
    return TableRows(parts[0].table, ordered, columns)


def _recoded(column: TextColumn, texts: list[str] | None) -> Array:
    """The column's codes as positions in `texts`. A column of artists has none."""
    if texts is None or column.texts is None:
        return column.codes
    return np.asarray(np.array([*map(texts.index, column.texts), -1], np.int32)[column.codes])


def _repeated(text: str, count: int | np.intp) -> TextColumn:
    return TextColumn(np.zeros(count, np.int32), [text])


def _one_entry_each(count: int) -> RankedLists:
    """For a table whose columns are all text."""
    rows = np.arange(count, dtype=np.int32)
    return RankedLists(rows, np.ones_like(rows), np.zeros_like(rows), np.zeros(count, np.float32))
