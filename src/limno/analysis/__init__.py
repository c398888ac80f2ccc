"""`limno.profile()` and its result."""

from limno.analysis.one_off import profile
from limno.analysis.result import Result

__all__ = ["Result", "profile"]
