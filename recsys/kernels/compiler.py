"""How kernels are compiled, and where the machine code is kept."""

import hashlib
import logging
import os
import pickle
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import event
from numba.core.caching import FunctionCache
from numba.extending import intrinsic
from platformdirs import user_cache_path

log = logging.getLogger(__name__)
Function = TypeVar("Function", bound=Callable[..., Any])

# `_nrt`, a private option, turns off reference counting, which kernels do not need as they allocate
# nothing. The walk, similarity and product kernels then compile in 5.2 s instead of 6.2 s, and take
# up to a tenth less CPU time at 36,000 users.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}
_DAMAGE = EOFError, pickle.UnpicklingError


@cache
def _cache_folder() -> str:
    """A writable folder named after the kernels' source, or "" if there is none.

    Numba checks only a kernel's own file for changes, and would miss one in a file it calls.
    """
    sources = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
    version = "kernels-" + hashlib.sha256(sources).hexdigest()[:16]
    bases = [os.environ.get("NUMBA_CACHE_DIR"), Path(__file__).parent / "__pycache__"]
    with suppress(RuntimeError, KeyError, OSError):  # the account has no home folder
        bases.append(user_cache_path("recsys"))
    for base in bases:
        if base and not str(base).startswith("~"):
            try:
                Path(base, version).mkdir(parents=True, exist_ok=True)
                tempfile.TemporaryFile(dir=Path(base, version)).close()
            except OSError:
                continue
            return str(Path(base, version))
    return ""


class _RepairingCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, except that a damaged file, as a power cut leaves, counts as missing."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        with suppress(*_DAMAGE):
            return super().load_overload(signature, context)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except _DAMAGE:  # saving reads the kernel's index, so that is the damaged file
            self.flush()
            super().save_overload(signature, compiled)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls: on first use, once per installation."""
    usual, numba.config.CACHE_DIR = numba.config.CACHE_DIR, _cache_folder()
    try:
        compiled = numba.njit(**_OPTIONS)(function)
        if _cache_folder():
            compiled._cache = _RepairingCache(function)  # `cache=True` sets this to Numba's own
        return cast(Function, compiled)
    finally:
        numba.config.CACHE_DIR = usual


def step(function: Function) -> Function:
    """Compile a function that only kernels call."""
    # Also private. With wrappers for Python to call, the same kernels compile in 6.5 s.
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))


def _prefetch(_typing: Any, array: Any, index: Any) -> Any:
    """`prefetch(array, index)` asks the processor to start loading an element; it never faults."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        byte_pointer, word = ir.IntType(8).as_pointer(), ir.IntType(32)
        address = builder.bitcast(builder.gep(data, [arguments[1]]), byte_pointer)
        shape = ir.FunctionType(ir.VoidType(), [byte_pointer, word, word, word])
        hint = builder.module.declare_intrinsic("llvm.prefetch", [byte_pointer], shape)
        builder.call(hint, [address, word(0), word(3), word(1)])

    return numba.void(array, numba.uint64), generate


prefetch: Callable[[Any, Any], None] = intrinsic(_prefetch)


class _Announcer(event.Listener):  # type: ignore[misc]
    announced = False

    def on_start(self, started: Any) -> None:
        if not self.announced and started.data["dispatcher"].__module__.startswith("recsys."):
            self.announced = True
            log.info("Compiling kernels; this happens once per installation.")

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _Announcer())
