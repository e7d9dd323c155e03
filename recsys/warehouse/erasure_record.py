"""The record of erasures: a copy of the erased ids' hashes that outlives the warehouse.

It is kept twice. The file in the state folder survives the loss of the warehouse, and the one
beside the settings survives the loss of the whole data folder. Records are only ever merged, so a
new, empty warehouse cannot overwrite what an earlier one knew.
"""

import hashlib
import json
import logging
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from recsys.config import Config
from recsys.warehouse.database import Connection, transaction
from recsys.warehouse.files import write_state

log = logging.getLogger(__name__)

FILE_NAME = "erasures.json"


@dataclass(frozen=True)
class ErasureRecord:
    salts: frozenset[str] = frozenset()
    """Each warehouse is created with a salt of its own, so these also say whose record this is."""
    hashes: frozenset[str] = frozenset()

    def __or__(self, other: "ErasureRecord") -> "ErasureRecord":
        return ErasureRecord(self.salts | other.salts, self.hashes | other.hashes)

    @staticmethod
    def of_warehouse(db: Connection) -> "ErasureRecord":
        queries = "SELECT salt FROM erasure_salt", "SELECT id_hash FROM forgotten_users"
        salts, hashes = (frozenset(row[0] for row in db.execute(q).fetchall()) for q in queries)
        return ErasureRecord(salts, hashes)

    @staticmethod
    def of_files(paths: Iterable[Path]) -> "ErasureRecord":
        """All that these files hold. One that is missing or damaged adds nothing."""
        record = ErasureRecord()
        for path in paths:
            with suppress(OSError, ValueError, TypeError, KeyError):
                stored = json.loads(path.read_text(encoding="utf-8"))
                record |= ErasureRecord(frozenset(stored["salts"]), frozenset(stored["hashes"]))
        return record

    def add_to(self, db: Connection) -> None:
        """Give the warehouse the erasures that it lacks. It deletes no rows."""
        known = ErasureRecord.of_warehouse(db)
        salts, hashes = list(self.salts - known.salts), list(self.hashes - known.hashes)
        if salts or hashes:
            with transaction(db):
                db.execute("INSERT INTO erasure_salt SELECT unnest(?::VARCHAR[])", [salts])
                db.execute(
                    "INSERT INTO forgotten_users "
                    "SELECT unnest(?::VARCHAR[]), timezone('UTC', now())",
                    [hashes],
                )

    def save(self, config: Config, path: Path) -> None:
        stored = {"salts": sorted(self.salts), "hashes": sorted(self.hashes)}
        write_state(config, path, json.dumps(stored, indent=0))


def record_paths(config: Config) -> tuple[Path, Path]:
    """The file in the state folder, and the one beside the settings.

    Projects may share a folder of settings, so the second is named after an unusual data folder.
    """
    name = FILE_NAME
    if config.data_dir != config.path.parent / "data":
        digest = hashlib.sha256(Path(config.settings.storage.data_dir).as_posix().encode())
        name = f"erasures-{digest.hexdigest()[:8]}.json"
    return config.state / FILE_NAME, config.path.parent / name


def sync_record(config: Config, db: Connection, backing_up: bool = False) -> None:
    """Give the warehouse and both files every erasure that any of them has.

    The file beside the settings is first written at an erasure or a backup.
    """
    inside, outside = record_paths(config)
    stored = {path: ErasureRecord.of_files([path]) for path in (inside, outside)}
    record = ErasureRecord.of_warehouse(db)
    if (merged := record | stored[inside] | stored[outside]) != record:
        merged.add_to(db)
    if stored[inside] != merged:
        merged.save(config, inside)
    if stored[outside] != merged and (merged.hashes or backing_up or outside.exists()):
        try:
            merged.save(config, outside)
        except OSError as error:
            if outside.exists():  # a restore would take an outdated record for the whole truth
                raise
            if stored[inside] != merged:
                log.warning("Erasures are recorded only in the data folder: %s", error)
    with suppress(OSError):  # the data folder does not shield this file, so its mode must
        outside.chmod(config.warehouse.stat().st_mode & config.data_dir.stat().st_mode & 0o666)
