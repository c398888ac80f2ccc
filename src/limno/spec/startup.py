"""What a process of Limno's own can skip, to start sooner. Never for a user's process."""

import sys
from importlib.abc import MetaPathFinder


class _NoPandas(MetaPathFinder):
    def find_spec(self, fullname: str, *_: object, **__: object) -> None:
        if fullname == "pandas":
            raise ModuleNotFoundError("Limno's own processes take no data frames", name=fullname)


def keep_pandas_out() -> None:
    """pyarrow and DuckDB import pandas wherever it is installed, which takes longer than a small job."""
    sys.meta_path.insert(0, _NoPandas())
