"""Limno: exact, fast, self-hosted monitoring for Delta tables and the models behind them."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from limno.analysis import Result, profile
    from limno.errors import LimnoError
    from limno.wire.connect import connect

__all__ = ["LimnoError", "Result", "connect", "profile"]

# Loaded on first use, so that `limno --help` does not pay for the engine.
_HOMES = {"LimnoError": "errors", "Result": "analysis", "profile": "analysis", "connect": "wire.connect"}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'limno' has no attribute {name!r}")
    return getattr(import_module(f"limno.{_HOMES[name]}"), name)
