"""A server's worker does a tiny profile as it starts, so that the first refresh finds libraries and kernels loaded."""

import gc
from contextlib import suppress
from multiprocessing.connection import Connection

from limno.errors import LimnoError
from limno.runtime import worker
from limno.workspace.session import Workspace


def serve_warm(workspace: Workspace, runner: Connection) -> None:
    with suppress(LimnoError, OSError):  # whatever is wrong, a refresh will report it
        _profile_a_sample()
    gc.freeze()
    worker.serve(workspace, runner)


def _profile_a_sample() -> None:
    import pyarrow as pa

    from limno.analysis import profile

    hours = range(48)
    columns = {
        "time": pa.array([hour * 3600 for hour in hours], pa.timestamp("s", "UTC")),
        "amount": [hour / 7 for hour in hours],
        "label": [hour % 2 for hour in hours],
        "guess": [hour % 3 % 2 for hour in hours],
        "text": ["ab"[hour % 2] for hour in hours],
    }
    table, slices = pa.table(columns), ["text", "amount > 1"]
    profile(table, time="time", slices=slices, problem="classification", prediction="guess", label="label")
