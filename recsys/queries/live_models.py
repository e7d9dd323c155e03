"""Opens the models of the live release."""

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.pipeline.model_store import KeptModel
from recsys.pipeline.stage import FittedModel, Stage
from recsys.releases.store import live_release


def live_model(config: Config, stage: Stage[FittedModel]) -> KeptModel[FittedModel]:
    live = live_release(config)
    if not live:
        raise RecsysError(f"There is no live release in {config.releases}. Run `recsys run`.")
    if stage.name not in live.manifest.stages:
        raise RecsysError(
            f"The stage {stage.name} has never run. Run `recsys run --only {stage.name}`."
        )
    return KeptModel(live, stage)
