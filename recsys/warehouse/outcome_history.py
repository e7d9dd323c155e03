"""Reads the outcomes that the job has recorded."""

from recsys.warehouse.database import Connection, Rows, run_named, scalar

NO_EXPERIMENT = (
    "These counts cannot show that the lists caused any play. Lists foresee what users would have "
    "played anyway, so lift can be well above 1 where they have no effect. To measure their "
    "effect, run an experiment: see `recsys experiment`."
)


def recent_outcomes(db: Connection, releases: int) -> Rows:
    return Rows.of(run_named(db, "outcomes/history", [releases]))


def why_no_outcomes(db: Connection) -> str:
    if not scalar(db, "SELECT count(*) FROM runs WHERE status = 'published'"):
        return "There are no outcomes yet, because nothing has been published. Run `recsys run`."
    return (
        "There are no outcomes yet, because no run has found a user who played a new artist after "
        "getting a list. Import newer listens, then run `recsys run`."
    )
