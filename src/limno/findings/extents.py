"""Gauges of the length of text and the size of collections, whose sampling error has only a bound."""

import numpy as np

from limno.findings.arithmetic import threshold
from limno.findings.gauges import Gauge, with_kin
from limno.findings.history import History
from limno.spec.findings import FindingKind

_LEAST_LENGTH = np.log(1.25)
_FEWEST_ROWS = 30


def gauge(history: History, extent: str, *, everything: bool) -> Gauge:
    """The mean `length` of text, or `size` of a collection. No variance exceeds (max − mean)(mean − min)."""
    series = history.having(f"avg_{extent}")
    means = history.with_baseline(f"avg_{extent}", series)
    moves = np.log1p(np.fmax.reduce(means, axis=1)) - np.log1p(np.fmin.reduce(means, axis=1)) > _LEAST_LENGTH
    kept = with_kin(moves, series % history.width, everything=everything)
    series, means = series[kept], means[kept]
    rows, lowest, highest = (
        history.with_baseline(name, series) for name in ("count", f"min_{extent}", f"max_{extent}")
    )
    noise = np.sqrt((highest - means) * (means - lowest) / rows) / (1 + means)
    values = np.where(rows >= _FEWEST_ROWS, np.log1p(means), np.nan)
    deviations = threshold((history.sizes > 0).sum(0) * history.width)
    return Gauge(FindingKind.DISTRIBUTION, f"avg_{extent}", series, values, noise, _LEAST_LENGTH, deviations, np.expm1)
