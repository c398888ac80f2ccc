"""Numba kernels. Each takes all groups of a column in one call, releases the GIL and fills arrays it is given.

Values travel as *keys*: 64-bit integers that sort as the values do, so that one kernel serves every column type.
A group's distribution is `keys[start:end]`, ascending and distinct, and `upto[i]` counts its rows up to and
including `keys[i]`. The slot before each group holds `upto = 0`.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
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


def kernel(function: _Function) -> _Function:
    return cast(_Function, numba.njit(nogil=True, cache=True, error_model="numpy", no_cfunc_wrapper=True)(function))


def step(function: _Function) -> _Function:
    """A part of a kernel, not callable from Python."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(_Function, numba.njit(**options)(function))


def summing_step(function: _Function) -> _Function:
    """A step whose additions may be regrouped into vector lanes."""
    options = {"error_model": "numpy", "no_cpython_wrapper": True, "no_cfunc_wrapper": True, "_nrt": False}
    return cast(_Function, numba.njit(fastmath={"reassoc"}, **options)(function))
