"""How every kernel is compiled: serial, GIL-free, and cached where there is room."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Enough for sums to vectorise. Full fastmath would break comparisons with -inf.
_OPTIONS = {"nogil": True, "fastmath": {"reassoc", "contract", "nsz"}, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile with Numba. Its cache sees edits to one file, so kernels call only within theirs.

    Live kernels assign to no slice: the first that does takes seconds more to compile.
    """
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:  # no writable cache folder
        return cast(Function, numba.njit(**_OPTIONS)(function))
