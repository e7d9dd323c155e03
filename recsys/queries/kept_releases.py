"""Opens a preview or another kept release for look-ups, as it would be if it were live now."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from recsys.config import Config
from recsys.errors import RecsysError
from recsys.releases import store
from recsys.releases.manifest import Release
from recsys.releases.published_file import PublishedFile
from recsys.warehouse.connection import open_warehouse
from recsys.warehouse.scratch import scratch_folder


@dataclass(frozen=True)
class ReleaseView(Config):
    """The project, with a private file in place of the published one."""

    file: Path

    @property
    def published(self) -> Path:
        return self.file


def kept_release(config: Config, run_id: int) -> Release:
    if release := store.intact_release(config, run_id):
        return release
    kept = [str(n) for n in store.kept_ids(config) if store.intact_release(config, n)]
    raise RecsysError(
        f"There is no whole release {run_id}. Kept: {', '.join(kept) or 'none'}; "
        "storage.keep_releases sets how many."
    )


@contextmanager
def viewing(config: Config, run_id: int | None) -> Iterator[Config]:
    """A config under which every look-up reads that release; by default, the live one.

    The release is published to a scratch folder, so it obeys today's blocks, aliases and erasures.
    """
    if run_id is None or run_id == store.live_run_id(config):
        yield config
        return
    with scratch_folder(config) as folder:
        view = ReleaseView(config.path, config.settings, folder / config.published.name)
        with open_warehouse(config, read_only=True) as db:  # nothing is pruned or erased meanwhile
            PublishedFile(view, db, kept_release(config, run_id).run_id).sync()
        yield view


def release_name(config: Config) -> str:
    """For a message: the release that look-ups read under this config."""
    is_view = isinstance(config, ReleaseView)
    return f"release {store.live_run_id(config)}" if is_view else "the live release"
