"""The part of the gate that judges accuracy. New settings and new data can each make it fall.

New settings are compared with the live release's within one run, user by user. New data can only be
compared with the live release's own sample, so a fall must stand out from the noise of both.
"""

import logging
import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from scipy.special import stdtrit

from recsys.config.loading import override
from recsys.config.names import types_of
from recsys.config.operations import Gate
from recsys.config.settings import Settings
from recsys.data.sparse import Array
from recsys.errors import ConfigError, RecsysError
from recsys.models.component import Fitter
from recsys.pipeline.input_drift import fell
from recsys.pipeline.model_store import KeptModel
from recsys.pipeline.stage import Stage
from recsys.ranking.training import Learned, WarmStart
from recsys.releases.manifest import Manifest, Release
from recsys.serving.comparison import Contender, measure_together, ranking_settings
from recsys.serving.selection import JUDGED_FROM, standard_error

log = logging.getLogger(__name__)

NOISE_ERRORS = 3
"""Between separate samples, a difference of more standard errors than this is not noise."""
CONFIDENCE = 0.95
PRIVACY, SEED = "privacy.min_listeners", "lists.seed"
UNMEASURABLE = "The live release's settings cannot be measured for comparison: %s"


@dataclass(frozen=True)
class PairedAccuracy:
    """Mean NDCG under two settings, on the same users and held-out rows."""

    before: float
    after: float
    low: float
    high: float
    """The confidence interval of `after - before`."""
    users: int

    @staticmethod
    def of(before: Array, after: Array) -> "PairedAccuracy":
        was, now = float(before.mean()), float(after.mean())
        quantile = float(stdtrit(len(after) - 1, (1 + CONFIDENCE) / 2))
        margin = quantile * standard_error(after - before)
        return PairedAccuracy(was, now, now - was - margin, now - was + margin, len(after))


@dataclass(frozen=True)
class SettingsEffect:
    changed: list[str]
    """The names of the settings that are judged."""
    whole: PairedAccuracy
    judged: PairedAccuracy
    """`whole`, less what a stricter `privacy.min_listeners` costs: that is never held."""


def compare_settings(
    fitter: Fitter, stage: Stage[Any], draft: Release, before: Manifest, live: Release | None
) -> SettingsEffect | None:
    """What the draft's settings do to accuracy; None, at no cost, if they are the live ones.

    `live` is the release that `before` describes, unless its files are lost. The result is also
    noted in the draft's manifest.
    """
    settings, basis = fitter.settings, before.stages.get(stage.name)
    accuracy = draft.manifest.accuracy
    if not basis or not accuracy or not (earlier := _earlier_settings(settings, basis)):
        return None
    was, now = ranking_settings(earlier), ranking_settings(settings)
    changed = sorted(name for name in was.keys() & now.keys() if was[name] != now[name])
    if not changed:
        return None
    # Another seed has other validation users, on some of whom the live reranker was trained.
    kept = _learned(live, stage) if basis.get(SEED) == settings.lists.seed else None
    contenders = [Contender(settings, _learned(draft, stage)), Contender(earlier, kept)]
    if stricter := settings.privacy.min_listeners > earlier.privacy.min_listeners:
        changed = [name for name in changed if name != PRIVACY]
    if stricter and changed:
        contenders.append(Contender(override(earlier, {PRIVACY: settings.privacy.min_listeners})))
    try:
        new, *old = measure_together(fitter, contenders)
    except RecsysError as error:  # the settings may have been changed for just this reason
        log.warning(UNMEASURABLE, error)
        return None
    if len(new) < 2:
        return None
    whole = PairedAccuracy.of(old[0], new)
    accuracy["paired"] = {"run_id": before.fitted_by, **asdict(whole)}
    return SettingsEffect(changed, whole, PairedAccuracy.of(old[-1] if changed else new, new))


def _earlier_settings(settings: Settings, basis: dict[str, Any]) -> Settings | None:
    """Those that a stage was computed with, but today's seed; None if they are no longer valid."""
    # A basis also holds checksums and whole sections, whose names have no dot.
    names = [name for name in basis if "." in name and name != SEED and types_of(name)]
    values = {name: basis[name] for name in names if not name.startswith("signals.blend.")}
    values["cfbis.input"] = basis.get("cfbis_input", settings.cfbis.input)  # never "auto"
    try:
        earlier = override(settings, values)
        ranking_settings(earlier)  # each signal checks its own settings
    except ConfigError as error:
        log.warning(UNMEASURABLE, error)
        return None
    return earlier


def _learned(release: Release | None, stage: Stage[Any]) -> Learned | None:
    kept = KeptModel(release, stage) if release else None
    warm_start = kept.load(WarmStart) if kept and kept.is_current else None
    return warm_start.learned if warm_start else None


def accuracy_drift(
    gate: Gate, new: Manifest, live: Manifest, effect: SettingsEffect | None
) -> Iterator[str]:
    if effect and _is_clear_loss(gate, paired := effect.judged):
        yield (
            f"hold-out NDCG fell from {paired.before:.3f} to {paired.after:.3f}, by "
            f"{1 - paired.after / paired.before:.1%}, on the same {paired.users:,} users "
            f"(undo the change to {', '.join(effect.changed)})"
        )
    elif new.accuracy and live.accuracy and protocol(new.accuracy) == protocol(live.accuracy):
        was, now = live.accuracy["served_ndcg"], new.accuracy["served_ndcg"]
        if is_more_private(new, live):
            if not effect:
                return
            now += effect.whole.before - effect.judged.before  # what the privacy costs
        noise = math.hypot(live.accuracy["standard_error"], new.accuracy["standard_error"])
        if fell(was, now, gate.max_accuracy_drop) and was - now > NOISE_ERRORS * noise:
            yield f"hold-out NDCG fell from {was:.3f} to {now:.3f} (check the latest imports)"


def _is_clear_loss(gate: Gate, paired: PairedAccuracy) -> bool:
    too_far = fell(paired.before, paired.after, gate.max_accuracy_drop)
    return too_far and paired.high < 0 and paired.users >= JUDGED_FROM


def accuracy_caveat(accuracy: dict[str, Any] | None) -> str | None:
    """Says so, in the log too, if the hold-out is too small for a fall in accuracy to show."""
    if accuracy and accuracy["users"] >= JUDGED_FROM:
        return None
    caveat = f"too few users to judge accuracy: {accuracy['users'] if accuracy else 0} held out"
    log.warning("There are %s.", caveat)
    return caveat


def is_more_private(new: Manifest, live: Manifest) -> bool:
    was, now = (each.stages.get("recommendations", {}).get(PRIVACY, 1) for each in (live, new))
    return bool(now > was)


def protocol(accuracy: dict[str, Any]) -> str:
    return str(accuracy.get("protocol", "random"))
