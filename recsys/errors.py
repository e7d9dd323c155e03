"""Failures that the user can act on. Each message gives the cause and the remedy."""


class RecsysError(Exception):
    """Base of every expected failure; the command line prints it without a traceback."""

    exit_code = 1


class ConfigError(RecsysError):
    """A setting is unknown or impossible."""


class InputError(RecsysError):
    """A file or table cannot be read as asked. Nothing was changed."""


class DamagedError(RecsysError):
    """A file that a run can remake is missing or cut short."""


class SinkError(RecsysError):
    """A change was made, but some copy of the results does not have it yet."""


class SourceError(InputError):
    """A source cannot be fetched, so none was."""

    def __init__(self, source: str, cause: Exception) -> None:
        start = f"Nothing was fetched, because of the source {source}"
        super().__init__(f"{start}: {cause}")
        self.recorded = f"{start}; see the log." if isinstance(cause, InputError) else str(self)
        """For the run's record, which must quote no row: its user could not be erased from it."""


class BusyError(RecsysError):
    """Another process holds the warehouse or is running the job."""

    exit_code = 4


class HeldError(RecsysError):
    """The gate found drift, so the run was not published."""

    exit_code = 3


class RunNeededError(HeldError):
    """A refresh cannot do what is needed, so it published nothing."""

    def __init__(self, reason: str) -> None:
        super().__init__(f"A run is needed, not a refresh: {reason}. Run `recsys run`.")


def is_interrupt(error: BaseException) -> bool:
    """Whether this is Ctrl-C, which DuckDB reports as a `RuntimeError` when it stops a query."""
    return isinstance(error, KeyboardInterrupt) or (
        isinstance(error, RuntimeError) and str(error) == "Query interrupted"
    )
