"""Python processes that start in milliseconds.

A new interpreter needs a second or two to import the libraries and load the kernels. So a server
does that once, and forks for each command. The child is a real process, with its own locks,
signals and exit status. Where starting up is the point, use `subprocess` instead.
"""

import atexit
import gc
import json
import os
import runpy
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

_one_at_a_time = threading.Lock()


def run_python(*arguments, cwd=None, input=""):
    """`python -m MODULE ...` or `python -c SCRIPT ...`, with its output captured as text."""
    arguments = list(map(str, arguments))
    if sys.platform != "linux":  # elsewhere, forking after these imports is not safe
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=cwd, input=input, capture_output=True, text=True)
    request = json.dumps([arguments, str(cwd or Path.cwd()), dict(os.environ)])
    (its_in, stdin), (stdout, its_out), (stderr, its_err) = os.pipe(), os.pipe(), os.pipe()
    with _one_at_a_time, ThreadPoolExecutor() as threads:
        socket.send_fds(_server(), [request.encode()], [its_in, its_out, its_err])
        for end in its_in, its_out, its_err:
            os.close(end)
        threads.submit(_write, stdin, input)
        outputs = list(threads.map(_read, (stdout, stderr)))
        return subprocess.CompletedProcess(arguments, int(_server().recv(16)), *outputs)


def _write(descriptor, text):
    with suppress(BrokenPipeError), os.fdopen(descriptor, "w") as pipe:
        pipe.write(text)


def _read(descriptor):
    with os.fdopen(descriptor) as pipe:
        return pipe.read()


@cache
def _server():
    ours, its = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with its:
        process = subprocess.Popen(
            [sys.executable, "-m", __name__, str(its.fileno())],
            cwd=Path(__file__).parents[1],
            pass_fds=[its.fileno()],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
        )
    atexit.register(lambda: (ours.close(), process.wait()))
    return ours


def _warm_up():
    """It opens no database: DuckDB's threads would not survive a fork."""
    from recsys.models.cfbis import Predictor
    from recsys.ranking.suggestions import FriendSuggestions
    from tests.evaluation.datasets import fitter_for, random_data

    for module in "cli.main", "api", "pipeline.job", "queries.explain", "importing.importer":
        import_module(f"recsys.{module}")
    for module in "pandas", "pyarrow.dataset", "rich.table", "recsys.pipeline.stages":
        import_module(module)
    fitter = fitter_for(random_data())
    for component in Predictor, FriendSuggestions:
        fitter.fit(component)
    gc.collect()
    gc.freeze()


def _serve(channel):
    """Returns only in a child, with the arguments that it is to run."""
    while True:
        request, streams, _, _ = socket.recv_fds(channel, 1 << 20, 3)
        if not request:
            sys.exit()
        child = os.fork()
        for number, stream in enumerate(streams):
            if not child:
                os.dup2(stream, number)
            os.close(stream)
        if not child:
            channel.close()
            arguments, folder, environment = json.loads(request)
            os.chdir(folder)
            os.environ.clear()
            os.environ.update(environment)
            return arguments
        channel.send(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _leave(ending):
    """The last exit handler. Taking the interpreter apart would cost as much as most commands."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(ending.status)


def _main():
    ending = SimpleNamespace(status=1)
    atexit.register(_leave, ending)
    _warm_up()
    option, program, *sys.argv[1:] = _serve(socket.socket(fileno=int(sys.argv[1])))
    try:
        if option == "-m":
            runpy.run_module(program, run_name="__main__")
        else:
            exec(program, {"__name__": "__main__"})
    except SystemExit as stop:
        ending.status = 1 if isinstance(stop.code, str) else stop.code or 0
        raise
    ending.status = 0


if __name__ == "__main__":
    _main()
