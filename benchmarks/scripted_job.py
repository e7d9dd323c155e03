"""The three paper stages as a competent script: pandas, SciPy and similaripy, database to database.

    python -m benchmarks.scripted_job WAREHOUSE OUTPUT THREADS

It has no gate, history or rollback, and takes plain cosine, as similaripy has no other shrinkage.
"""

import sys

import duckdb
import numpy as np
import pandas as pd
import scipy.sparse as sp
import similaripy


def by_row(matrix, norm):
    return similaripy.normalize(matrix, norm=norm)


def two_steps(graph):
    """For users with 1 to 9 friends: rows whose product with the step matrix is SRW, and a mask."""
    degrees, step = np.diff(graph.indptr), by_row(graph, "l1")
    lonely = sp.diags(
        ((degrees > 0) & (degrees < 10)) * degrees / (graph.nnz / 2), dtype=np.float32
    ).tocsr()
    lonely.eliminate_zeros()
    first = lonely @ step
    return (
        (first + first @ step).tocsr(),
        step,
        (graph + sp.eye(graph.shape[0], dtype=np.float32)).tocsr(),
    )


def trust_preference(friends, shares):
    unit, pairs = by_row(shares, "l2"), sp.triu(friends).tocoo()
    parts = [slice(start, start + 100_000) for start in range(0, pairs.nnz, 100_000)]
    pairs.data = np.concatenate(
        [unit[pairs.row[p]].multiply(unit[pairs.col[p]]).sum(axis=1).A1 for p in parts]
    )
    return (pairs + pairs.T).tocsr()


def main(warehouse, output, threads):
    options = {"verbose": False, "format_output": "csr", "num_threads": threads}
    with duckdb.connect(warehouse, read_only=True) as db:
        ids = {}
        for kind in "user", "artist":
            ids[kind] = pd.Index(
                db.sql(f"SELECT {kind}_id FROM {kind}s ORDER BY 1").df()[f"{kind}_id"]
            )
            db.execute(
                f"CREATE TEMP TABLE {kind}_codes AS SELECT {kind}_id AS id, (row_number() "
                f"OVER (ORDER BY id) - 1)::INT AS code FROM {kind}s"
            )

        def pull(table, column, kind, value):
            rows = db.sql(f"""
                SELECT u.code AS i, o.code AS j, {value}::FLOAT AS v FROM {table}
                JOIN user_codes u ON u.id = user_id JOIN {kind}_codes o ON o.id = {column}
            """).df()
            return sp.csr_matrix(
                (rows.v, (rows.i, rows.j)), shape=(len(ids["user"]), len(ids[kind]))
            )

        listens = pull("listens", "artist_id", "artist", "play_count")
        ratings = pull("ratings", "artist_id", "artist", "rating")
        graph = pull("trust_edges", "friend_id", "user", "1")

    out = duckdb.connect(output)
    out.execute(f"SET threads = {threads}")

    def write(table, matrix, owner, member, score):
        matrix.eliminate_zeros()
        counts = np.diff(matrix.indptr)
        rows = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
        # One integer sort orders by row, then by falling score.
        order = np.argsort(rows.astype(np.int64) << 32 | (0x7FFFFFFF - matrix.data.view(np.int32)))
        kinds = [
            "artist" if name in ("artist_id", "neighbor_id") else "user" for name in (owner, member)
        ]
        frame = pd.DataFrame(
            {
                owner: pd.Categorical.from_codes(rows, ids[kinds[0]], validate=False),
                "rank": np.arange(1, matrix.nnz + 1, dtype=np.int32)
                - np.repeat(matrix.indptr[:-1], counts),
                member: pd.Categorical.from_codes(
                    matrix.indices[order], ids[kinds[1]], validate=False
                ),
                score: matrix.data[order],
            }
        )
        out.register("frame", frame)
        out.execute(
            f"CREATE OR REPLACE TABLE {table} AS SELECT {owner}::VARCHAR AS {owner}, "
            f"rank, {member}::VARCHAR AS {member}, {score} FROM frame"
        )

    graph = (graph + graph.T).sign().tocsr()
    left, step, known = two_steps(graph)
    inferred = similaripy.dot_product(left, step, k=1, filter_cols=known, **options)
    write("inferred_trust_edges", inferred, "user_id", "friend_id", "score")

    rated = ratings if ratings.nnz else listens
    nearest = similaripy.cosine(
        rated.T.tocsr(), k=70, filter_cols=sp.eye(rated.shape[1], format="csr"), **options
    )
    write("artist_neighbors", nearest, "artist_id", "neighbor_id", "similarity")
    write("artist_reverse_neighbors", nearest.T.tocsr(), "artist_id", "neighbor_id", "similarity")
    del nearest, left

    shares = by_row(listens, "l1")
    trust = trust_preference((graph + inferred + inferred.T).tocsr(), shares)
    lists = similaripy.dot_product(trust, shares, k=20, filter_cols=listens + ratings, **options)
    write("feltpn_recommendations", lists, "user_id", "artist_id", "score")
    out.close()


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2], int(sys.argv[3]))
