"""Backs a project up into a folder, and restores it from one.

A backup holds `warehouse.duckdb`, `config.toml` and `releases/`. The rest is remade from those.
It also notes where the project keeps its record of erasures, which goes on growing.
"""

import json
import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import duckdb

from recsys.config import Config, load_config
from recsys.data.inputs import excluding_tables
from recsys.data.inputs.tables import ALIASES
from recsys.errors import BusyError, HeldError, InputError, RecsysError
from recsys.releases import store
from recsys.releases.erasure import schedule_erasure
from recsys.releases.ledger import Ledger
from recsys.releases.manifest import Release
from recsys.releases.publisher import Publisher, finish, holding, mark_of
from recsys.releases.repair import reconcile, sole_run
from recsys.sources.inheriting import keep_owners_of_rules
from recsys.warehouse.aliases import resolve_aliases
from recsys.warehouse.connection import create_warehouse, open_warehouse
from recsys.warehouse.database import Connection, attach, connect, run_named
from recsys.warehouse.erasure_record import ErasureRecord, record_paths, sync_record
from recsys.warehouse.files import TEMPORARY, log_of, replacing, sync
from recsys.warehouse.permissions import share_like_warehouse
from recsys.warehouse.rewriting import parents_first, qualified
from recsys.warehouse.scratch import scratch_folder

log = logging.getLogger(__name__)

WAREHOUSE, SETTINGS, RELEASES = "warehouse.duckdb", "config.toml", "releases"
RECORD_PATHS = "erasure_record_paths.json"
REPEAT_RULES = "Repeat each `block` and `merge` made since the backup."


def back_up(config: Config, folder: Path) -> None:
    """An earlier backup in the folder is replaced only once the new one has been read whole."""
    _check_destination(config, folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    for abandoned in folder.glob(f"{TEMPORARY}*"):
        shutil.rmtree(abandoned)
    with tempfile.TemporaryDirectory(dir=folder, prefix=TEMPORARY) as name:
        staged = Path(name)
        # Closing the plain file would drop DuckDB's lock, so it outlives the connection.
        with ExitStack() as later, holding(config) as publisher:
            sync_record(config, publisher.db, backing_up=True)
            publisher.db.execute("CHECKPOINT")
            source = later.enter_context(config.warehouse.open("rb"))
            with (staged / WAREHOUSE).open("wb") as target:
                shutil.copyfileobj(source, target)
            (staged / RELEASES).mkdir()
            for run_id in store.kept_ids(config):
                if release := store.intact_release(config, run_id):
                    _copy_release(release, staged / RELEASES)
        shutil.copyfile(config.path, staged / SETTINGS)
        paths = json.dumps([str(path) for path in record_paths(config)])
        (staged / RECORD_PATHS).write_text(paths, encoding="utf-8")
        _read_whole(staged / WAREHOUSE)
        for path in staged.rglob("*"):
            path.chmod(0o700 if path.is_dir() else 0o600)
            sync(path)
        _swap_in(staged / RELEASES, folder / RELEASES, staged / "earlier")
        for file in SETTINGS, RECORD_PATHS:
            (staged / file).replace(folder / file)
        log_of(folder / WAREHOUSE).unlink(missing_ok=True)
        (staged / WAREHOUSE).replace(folder / WAREHOUSE)
    sync(folder)


def restore_settings(path: Path, folder: Path) -> None:
    """Give a project that has no settings file the backup's."""
    if path.exists() or not (folder / SETTINGS).is_file():
        return
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(mode=0o600)
    shutil.copyfile(folder / SETTINGS, path)
    config = load_config(path)
    if config.warehouse.exists() and not config.data_dir.is_relative_to(config.path.parent):
        raise RecsysError(
            f"The backup's settings are now in {path}, and name the living project in "
            f"{config.data_dir}. Change storage.data_dir, or repeat this to restore over it."
        )


def restore(config: Config, folder: Path, accept: bool = False) -> int | None:
    """Replace the project's data, keeping its erasures and rules. Returns the live release.

    `accept` goes on even if nothing tells who has been erased since the backup.
    """
    if not (folder / WAREHOUSE).is_file():
        raise InputError(f"{folder} is not a backup: it has no {WAREHOUSE}. Nothing was changed.")
    erasures = _erasures_since(config, folder, accept)
    if not config.warehouse.exists():
        log.warning("There is no warehouse to keep rules from. %s", REPEAT_RULES)
        log_of(config.warehouse).unlink(missing_ok=True)
        create_warehouse(config)
    with sole_run(config), scratch_folder(config) as scratch:
        staged = config.changed({"storage.data_dir": str(scratch)})
        _stage(folder, staged)
        with _living(config) as living:
            if living:
                _keep_rules(living, staged.warehouse)
                erasures |= ErasureRecord.of_warehouse(living)  # with any made during the copying
            with open_warehouse(staged) as db:
                erasures.add_to(db)
                live = Ledger(db).live_id()
            for path in staged.warehouse, staged.releases, *staged.releases.rglob("*"):
                share_like_warehouse(config, path)
                sync(path)
            mark_of(config).touch(mode=0o600)
            schedule_erasure(config)
            _swap_in(staged.releases, config.releases, scratch / "earlier")
            log_of(config.warehouse.resolve()).unlink(missing_ok=True)
            _move(staged.warehouse, config.warehouse.resolve())
    with open_warehouse(config) as db:
        publisher = Publisher(config, db)
        if live and store.intact_release(config, live):
            publisher.commit(live)
        reconcile(config, db, None)
        publisher.update_sinks(retry=True, erase=True)
    finish(config, publisher.failures, "The backup is restored", erasing=True)
    return live if live == store.live_run_id(config) else None


def _check_destination(config: Config, folder: Path) -> None:
    names = {path.name for path in folder.glob("[!.]*")} - {"lost+found"}
    place = folder.resolve()
    if place.is_relative_to(config.data_dir.resolve()) or place == config.path.parent.resolve():
        raise RecsysError(
            f"A backup cannot go into the project's own {folder}. Name another folder."
        )
    if "state" in names or (names and WAREHOUSE not in names):
        raise RecsysError(f"{folder} holds other files. Give the backup a folder of its own.")


def _copy_release(release: Release, releases: Path) -> None:
    target = releases / release.folder.name
    shutil.copytree(release.folder, target, ignore=shutil.ignore_patterns(f"{TEMPORARY}*"))
    if damaged := Release(target, release.manifest).damaged_files():
        raise RecsysError(f"The copy {damaged[0]} is not whole. Check that the disk has room.")
    _read_whole(Release(target, release.manifest).results, "READ_ONLY")


def _read_whole(path: Path, options: str = "READ_WRITE") -> None:
    """Read every value, which makes DuckDB check every block. Opening to write folds in a log."""
    with connect() as db:
        attach(db, path, "checked", options)
        db.execute("USE checked")
        for table in parents_first(db):
            db.execute(f"SELECT max(hash(COLUMNS(*))) FROM {qualified(table)}").fetchall()


def _stage(folder: Path, staged: Config) -> None:
    """Make of the backup a checked and migrated project, without changing the backup."""
    for path in folder / WAREHOUSE, log_of(folder / WAREHOUSE):
        if path.exists():
            shutil.copyfile(path, staged.data_dir / path.name)
    staged.releases.mkdir()
    backup = staged.changed({"storage.data_dir": str(folder.absolute())})
    with _reporting_damage(folder):
        _read_whole(staged.warehouse)
        with connect(staged.warehouse, read_only=True) as db:
            db.execute("FROM alembic_version")
        for run_id in store.kept_ids(backup):
            if release := store.intact_release(backup, run_id):
                _copy_release(release, staged.releases)
            else:
                log.warning("Release %d of the backup is damaged, and is left out.", run_id)
    with open_warehouse(staged) as db:
        reconcile(staged, db, None)


@contextmanager
def _reporting_damage(folder: Path) -> Iterator[None]:
    try:
        yield
    except duckdb.Error as error:
        raise InputError(
            f"The backup in {folder} is damaged: {error}. Nothing was changed."
        ) from None


def _erasures_since(config: Config, folder: Path, accept: bool) -> ErasureRecord:
    """Every erasure on record: here, and where the project was when it was backed up."""
    with _reporting_damage(folder), connect(folder / WAREHOUSE, read_only=True) as db:
        backup_salts = ErasureRecord.of_warehouse(db).salts
    erasures = ErasureRecord.of_files(record_paths(config))
    with _living(config, quiet=True) as living:
        if living:
            erasures |= ErasureRecord.of_warehouse(living)
    with suppress(OSError, ValueError):  # a backup of an earlier version has no such file
        noted = json.loads((folder / RECORD_PATHS).read_text(encoding="utf-8"))
        at_origin = ErasureRecord.of_files(map(Path, noted))
        if at_origin.salts & backup_salts:  # else another project has taken that place
            erasures |= at_origin
    if not erasures.salts & backup_salts and not accept:
        raise HeldError(
            "No record was found of the users erased since this backup, and restoring it would "
            "publish them again. Nothing was restored or published. Either put the project's "
            f"record at {record_paths(config)[1]}; or run `recsys init`, and `recsys forget` for "
            "each of those users, if any, and then confirm with `recsys restore --accept` "
            "(in Python, accept=True)."
        )
    return erasures


@contextmanager
def _living(config: Config, quiet: bool = False) -> Iterator[Connection | None]:
    """The project's warehouse, held; None if it is too damaged to open."""
    with ExitStack() as held:
        try:
            db = held.enter_context(open_warehouse(config))
            db.execute("CHECKPOINT")
        except BusyError:
            raise
        except (RecsysError, duckdb.Error) as error:
            if not quiet:
                log.warning("%s\n%s", error, REPEAT_RULES)
            db = None
        yield db


def _keep_rules(living: Connection, restored: Path) -> None:
    attach(living, restored, "restored", "READ_WRITE")
    resolve_aliases(living)
    # Aliases can contradict one another, so they are not simply added.
    for name in (table.name for table in excluding_tables() if table is not ALIASES):
        living.execute(f"INSERT INTO restored.{name} FROM {name} EXCEPT FROM restored.{name}")
    run_named(living, "history/keep_on_restore")
    keep_owners_of_rules(living, "restored")
    living.execute("CHECKPOINT restored; DETACH restored")


def _swap_in(new: Path, place: Path, aside: Path) -> None:
    place = place.resolve()
    if place.exists():
        shutil.move(place, aside)
    shutil.move(new, place)


def _move(source: Path, target: Path) -> None:
    """In one step at the target, which may be on another disk."""
    with replacing(target) as draft:
        shutil.move(source, draft)
