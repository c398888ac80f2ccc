"""Numba kernels. Each takes all groups of a column in one call, releases the GIL and fills arrays it is given.

Values travel as *keys*: 64-bit integers that sort as the values do, so that one kernel serves every column type.
A group's distribution is `keys[start:end]`, ascending and distinct, and `upto[i]` counts its rows up to and
including `keys[i]`. The slot before each group holds `upto = 0`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Floats = NDArray[np.float64]
Flags = NDArray[np.bool_]
Cells = NDArray[np.uint32]
Counts = NDArray[Any]  # int32, or int64 past two billion rows
_Function = TypeVar("_Function", bound=Callable[..., Any])

# An unsigned index spares Numba's test for negative ones, which matters in the innermost loops.
at: Any = np.uint64
signed: Any = np.int64


def _compiler(**options: object) -> Callable[[_Function], _Function]:
    return cast(Callable[[_Function], _Function], numba.njit(error_model="numpy", no_cfunc_wrapper=True, **options))


def kernel(function: _Function) -> _Function:
    return _compiler(nogil=True, cache=True)(function)


def step(function: _Function) -> _Function:
    """A part of a kernel, not callable from Python."""
    return _compiler(no_cpython_wrapper=True, _nrt=False)(function)


def summing_step(function: _Function) -> _Function:
    """A step whose additions may be regrouped into vector lanes."""
    return _compiler(no_cpython_wrapper=True, _nrt=False, fastmath={"reassoc"})(function)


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
