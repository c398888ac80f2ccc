"""How kernels are compiled, and where they are kept."""

import logging
import zlib
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite import ir
from numba.core import cgutils, event

_Function = TypeVar("_Function", bound=Callable[..., Any])
_FOLDER = Path(__file__).parent
# Numba notices a change to a kernel's own file, but not to a step that it takes from another.
_EDITION = zlib.crc32(b"".join(path.read_bytes() for path in sorted(_FOLDER.glob("*.py"))))


def _compiled(function: _Function, **options: object) -> Any:
    return numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options)(function)


def kernel(function: _Function) -> _Function:
    """Kept beside the source or, where that is read-only, in the user's cache folder."""
    compiled, setting = _compiled(function, nogil=True), numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(Path(setting or _FOLDER / "__pycache__", f"limno-{_EDITION:08x}"))
    with suppress(RuntimeError):  # nowhere is writable, so each process compiles its own
        compiled.enable_caching()
    numba.config.CACHE_DIR = setting
    return cast(_Function, compiled)


def step(function: _Function) -> _Function:
    """A part of a kernel, not callable from Python."""
    return cast(_Function, _compiled(function, no_cpython_wrapper=True, _nrt=False))


def summing_step(function: _Function) -> _Function:
    """A step whose additions may be regrouped into vector lanes."""
    return cast(_Function, _compiled(function, no_cpython_wrapper=True, _nrt=False, fastmath={"reassoc"}))


@cache
def _announce() -> None:
    logging.getLogger("limno").warning("Compiling Limno's kernels for this machine. It takes a few seconds, once.")


class _Announcer(event.Listener):  # type: ignore[misc]
    def on_start(self, compiling: Any) -> None:
        if (compiling.data["dispatcher"].py_func.__module__ or "").startswith(__package__):
            _announce()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Announcer())


def _prefetch(_: object, array: Any, index: Any) -> Any:
    """Start loading an element into the cache. It may lie outside the array."""

    def generate(context: Any, builder: Any, __: object, arguments: Any) -> None:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address, flag = builder.bitcast(builder.gep(data, [arguments[1]]), cgutils.voidptr_t), cgutils.int32_t
        signature = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, signature, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # to read, soon, as data

    return numba.void(array, index), generate


prefetch = numba.extending.intrinsic(_prefetch)
