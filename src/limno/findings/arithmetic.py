"""Significance, and summaries of each window's past. Arrays are [series, window]."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

CHANCE = 0.001  # that sampling noise alone gives a window a finding of one family


def threshold(tests: ArrayLike, chance: float = CHANCE) -> np.ndarray:
    """Return how many standard deviations any of so many tests passes, either way, only with this chance."""
    doubled = 2 * np.log(np.maximum(tests, 1) / chance)
    return np.asarray(np.sqrt(doubled - np.log(doubled * np.pi / 2)))  # within 0.02 of the normal quantile


def angle(share: ArrayLike) -> np.ndarray:
    """On this scale a share of n rows has the sampling error 1 / √n, and a difference is Cohen's h."""
    return np.asarray(2 * np.arcsin(np.sqrt(np.clip(share, 0, 1))))


def share_of(angles: np.ndarray) -> np.ndarray:
    return np.asarray(np.sin(np.clip(angles, 0, np.pi) / 2) ** 2)


def deviance(actual: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Return the squared standard deviations between counts, by the likelihood ratio, which holds near zero too."""
    expected = np.maximum(expected, 1e-9)
    return np.asarray(2 * (actual * np.log(np.maximum(actual, 1e-9) / expected) - actual + expected))


def before(values: np.ndarray, first: float = np.nan, by: int = 1) -> np.ndarray:
    """Return the value of the window before."""
    moved = np.empty_like(values)
    moved[..., :by] = first
    moved[..., by:] = values[..., :-by]
    return moved


def known_with(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Return the values, but NaN where the others are."""
    return np.where(np.isnan(others), np.nan, values)


def ever(flags: np.ndarray) -> np.ndarray:
    """In this window or an earlier one."""
    return np.logical_or.accumulate(flags, axis=-1)


def earlier_sum(values: np.ndarray, windows: int | None = None) -> np.ndarray:
    """Add up the windows before each: all of them, or only so many."""
    total = before(np.cumsum(values, axis=-1), 0)
    return total if windows is None else total - before(total, 0, windows)


def earlier_mean(values: np.ndarray, windows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """Return the mean of the known values before each, and how many they are."""
    is_known = ~np.isnan(values)
    count = earlier_sum(is_known, windows)
    return earlier_sum(np.where(is_known, values, 0), windows) / count, count


def latest_known(values: np.ndarray) -> np.ndarray:
    """Fill each NaN with the value before it."""
    places = np.maximum.accumulate(~np.isnan(values) * np.arange(values.shape[-1]), axis=-1)
    return np.take_along_axis(values, places, -1)


def earlier_median(values: np.ndarray, windows: int) -> np.ndarray:
    padded = np.concatenate([np.full((len(values), windows), np.nan), latest_known(values)[:, :-1]], axis=1)
    ordered = np.sort(sliding_window_view(padded, windows, axis=1))
    known = earlier_sum(~np.isnan(padded[:, windows - 1 :]), windows - 1) + ~np.isnan(padded[:, windows - 1 :])
    return np.take_along_axis(ordered, (np.maximum(known - 1, 0) // 2)[..., None], -1)[..., 0]


def runs_from(opens: np.ndarray, lasts: np.ndarray) -> np.ndarray:
    """Mark each unbroken run of `lasts` from the first window in it that `opens`."""
    places = np.arange(1, opens.shape[-1] + 1)
    opened, broken = (np.maximum.accumulate(flags * places, axis=-1) for flags in (opens & lasts, ~lasts))
    return np.asarray(opened > broken)
