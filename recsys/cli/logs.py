"""Sends the library's log to stderr, as plain lines or as JSON."""

import json
import logging
import sys
from datetime import UTC, datetime

from recsys.text import printable

log = logging.getLogger("recsys")


class _Stderr(logging.Handler):
    def __init__(self, as_json: bool) -> None:
        super().__init__()
        self.as_json = as_json

    def emit(self, record: logging.LogRecord) -> None:
        message = record.getMessage()
        if self.as_json:
            time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
            line = json.dumps({"time": time, "level": record.levelname, "message": message})
        else:
            line = "\n".join(printable(part) for part in message.split("\n"))
            line = f"Error: {line}" if record.levelno >= logging.ERROR else line
        # Looked up each time, since a progress bar redirects it.
        print(line, file=sys.stderr, flush=True)


def start_logging(as_json: bool = False) -> None:
    log.handlers = [_Stderr(as_json)]
    log.setLevel(logging.INFO)
    log.propagate = False


def report_failure(message: str) -> None:
    if not log.handlers:
        start_logging()
    log.error("%s", message)
