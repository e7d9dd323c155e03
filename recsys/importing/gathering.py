"""Presents staged rows to the warehouse connection, as temporary views.

`kept` has the rows to load, with every artist identified and no erased user. It is split into
`singles`, whose key occurs once, and `repeats`, so that only the latter need grouping.
"""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from recsys.importing import artist_names
from recsys.importing.shapes import Shape
from recsys.importing.staging import Staged
from recsys.warehouse.database import Connection, run_named, scalar
from recsys.warehouse.forgotten import forgotten_among


def gather(db: Connection, inputs: Sequence[Staged]) -> int:
    """Define `kept` and `artist_ids`. Returns how many rows were left out for an erased user."""
    run_named(db, "import/valid_rows", inputs=" UNION ALL BY NAME ".join(_selections(inputs)))
    erased = forgotten_among(db, "SELECT user_id FROM valid UNION ALL SELECT friend_id FROM valid")
    allowed, left_out = "valid", 0
    if erased:
        db.register("erased", pa.table({"id": erased}))
        allowed = "allowed"
        left_out = run_named(db, "import/without_erased").fetchall()[0][0]
    mentions = []
    if any(staged.source.layout.naming != "id" for staged in inputs):
        mentions = run_named(db, "import/artist_mentions", allowed=allowed).fetchall()
    known = db.execute("SELECT artist_id, name FROM artists").fetchall() if mentions else []
    ids = artist_names.resolve([mention[:3] for mention in mentions], known)
    cells = [[mention[column] for mention in mentions] for column in range(3)]
    table = pa.table(
        [pa.array(column, pa.string()) for column in (*cells, ids)],
        names=["naming", "given_id", "name", "artist_id"],
    )
    db.register("artist_ids", table.append_column("seen", pa.array(range(len(ids)), pa.int64())))
    if mentions:
        run_named(db, "import/with_artist_ids", allowed=allowed)
    else:
        db.execute(f"CREATE OR REPLACE TEMP VIEW kept AS FROM {allowed}")
    return int(left_out)


def split_repeats(db: Connection, shape: Shape) -> None:
    """Sorting hashes takes a fraction of the time and memory of grouping every row by its key."""
    key = f"hash({', '.join(shape.keys)})"
    hashes = db.execute(f"SELECT {key} AS key FROM kept").fetchnumpy()["key"]
    hashes.sort()
    repeated = np.unique(hashes[1:][hashes[1:] == hashes[:-1]])
    db.register("repeated", pa.table({"key": repeated}))
    is_repeated = f"{key} IN (FROM repeated)" if len(repeated) else "false"
    db.execute(f"CREATE OR REPLACE TEMP VIEW repeats AS FROM kept WHERE {is_repeated}")
    db.execute(f"CREATE OR REPLACE TEMP VIEW singles AS FROM kept WHERE NOT ({is_repeated})")


def digest(db: Connection, staged: Staged) -> str:
    """Identifies an input's valid rows, whatever their order or the form of their file."""
    run_named(db, "import/valid_rows", inputs=_selections([staged])[0])
    return str(scalar(db, "SELECT count(*) || '-' || sum(fingerprint) FROM fingerprints"))


def _selections(inputs: Sequence[Staged]) -> list[str]:
    selections = []
    for number, staged in enumerate(inputs):
        naming = staged.source.layout.naming
        selections.append(
            f"SELECT {number} AS source, '{naming}' AS naming, * FROM {staged.rows} "
            "WHERE verdict IS NULL"
        )
    return selections
