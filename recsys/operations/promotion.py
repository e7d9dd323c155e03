"""Makes a preview live, without computing anything again."""

import json
import logging

from recsys.config import Config, load_config
from recsys.errors import HeldError, RecsysError
from recsys.queries.kept_releases import kept_release
from recsys.queries.release_settings import changed_settings, result_settings, settings_of
from recsys.releases import store
from recsys.releases.manifest import Manifest
from recsys.releases.publisher import finish, holding

log = logging.getLogger(__name__)


def promote(config: Config, run_id: int | None = None, accept: bool = False) -> int:
    """By default the newest preview. One that is held or stale needs `accept`."""
    written = result_settings(load_config(config.path).settings.model_dump())
    with holding(config) as publisher:
        ledger = publisher.ledger
        if run_id is None:
            run_id = ledger.newest_preview(store.kept_ids(config))
        release = kept_release(config, run_id)
        if run_id not in ledger.preview_ids():
            remedy = "It is live" if run_id == ledger.live_id() else "`recsys rollback` restores it"
            raise RecsysError(f"Release {run_id} is not a preview. {remedy}.")
        if (objections := ledger.objections(run_id)) and not accept:
            raise HeldError(
                f"Preview {run_id} is held, and the live release stays: {'; '.join(objections)}. "
                f"If that is as intended, publish it with `recsys promote {run_id} --accept`."
            )
        publisher.commit(run_id)
        publisher.prune()
        publisher.update_sinks(retry=True)
    _warn_of_unwritten_settings(config, written, release.manifest)
    finish(config, publisher.failures, f"Release {run_id} is live")
    return run_id


def _warn_of_unwritten_settings(config: Config, written: dict[str, object], live: Manifest) -> None:
    if changed := changed_settings(written, settings_of(live)):
        log.warning(
            "%s lacks the settings of release %d, so the next run would undo them: %s.",
            config.path.name,
            live.run_id,
            "; ".join(
                f"remove {name}" if wanted is None else f"set {name} = {json.dumps(wanted)}"
                for name, _, wanted in changed
            ),
        )
