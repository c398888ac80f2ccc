"""From flagged series to one finding for each window, column and cause, in the group that explains it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from limno.findings.gauges import Reading
from limno.findings.history import History
from limno.findings.sentences import sentence
from limno.spec.findings import SEVERITIES, Finding, FindingKind
from limno.spec.profile import ALL_MODELS

_MEDIUM, _HIGH = 2.0, 4.0
_REST = 1 / 3  # of a group's change: the most that the others may share for it to explain the change
_TELLING = 3.0  # standard deviations that let a group explain a finding that it would not raise by itself
_VOLUME = (FindingKind.ROW_COUNT, FindingKind.NEW_SLICE)
_NAMED_FIRST = (FindingKind.NEW_CATEGORY, FindingKind.VANISHED_CATEGORY)


class _Cell(NamedTuple):
    reading: Reading
    index: int  # type: ignore[assignment]  # of the series within the reading
    window: int

    def at(self, values: np.ndarray) -> float:
        return float(values[self.index, self.window])

    @property
    def kind(self) -> FindingKind:
        special = (kind for kind, where in self.reading.kinds.items() if self.at(where))
        return next(special, self.reading.gauge.kind)


class Causes:
    def __init__(self, history: History, readings: Sequence[Reading], first: int) -> None:
        self._history, self._readings, self._first = history, readings, first
        self._kin: dict[Reading, dict[tuple[int, str | None], np.ndarray]] = {}

    def findings(self) -> Iterator[Finding]:
        flagged: dict[tuple[int, int, str], list[_Cell]] = defaultdict(list)
        for reading in self._readings:
            gauge = reading.gauge
            cause = gauge.metric if gauge.kind is FindingKind.CUSTOM_METRIC else gauge.kind
            indices, windows = reading.flags[:, self._first :].nonzero()
            columns = gauge.series[indices] % self._history.width
            for index, window, column in np.column_stack([indices, windows + self._first, columns]).tolist():
                flagged[window, column, cause].append(_Cell(reading, index, window))
        resized = {window: self._uneven(cells) for (window, _, cause), cells in flagged.items() if cause in _VOLUME}
        for (window, column, cause), cells in flagged.items():
            keys = {self._history.groups[self._group(cell)].slice_key for cell in cells}
            # A slice that grows or shrinks changes the mix of the whole, though nothing has changed within it.
            is_mix = cause not in _VOLUME and resized.get(window, set()) - keys
            if not is_mix or max(map(self._size, cells)) >= 2 * _HIGH:
                yield self._finding(cells, column)

    def _uneven(self, cells: list[_Cell]) -> set[str | None]:
        """Return the slicing expression one of whose values explains a change in the row count, if any."""
        explaining, _ = self._explaining(min(cells, key=self._rank))
        return {self._history.groups[self._group(explaining)].slice_key} - {None}

    def _finding(self, cells: list[_Cell], column: int) -> Finding:
        history = self._history
        largest = max(map(self._size, cells))
        telling = [cell for cell in cells if self._size(cell) >= min(largest / 2, _MEDIUM) or cell.kind in _NAMED_FIRST]
        lead = min(telling, key=self._rank)
        cell, others = self._explaining(lead)
        reading, number = cell.reading, self._group(cell)
        gauge, group = reading.gauge, history.groups[number]
        size = max(map(self._size, [cell, *(each for each in cells if self._group(each) == number)]))
        share = history.sizes[number, cell.window] / max(history.sizes[0, cell.window], 1)
        figures = gauge.restore(
            np.array([cell.at(each) for each in (reading.actual, reading.expected, reading.low, reading.high)])
        )
        actual, expected, low, high = (float(f"{each:.12g}") if np.isfinite(each) else None for each in figures)
        if gauge.metric == "count" and expected and actual is not None:
            share = max(share, expected / max(history.sizes[0, cell.window] + expected - actual, 1))
        score = _score(cell.kind, size, min(share, 1), is_fall=cell.at(reading.effect) < 0)
        finding = Finding.model_construct(
            window=history.timeline.window(cell.window), granularity=history.timeline.granularity, kind=cell.kind,
            column_name=history.columns[column], **group._asdict(), metric=gauge.metric,
            category=gauge.category(cell.index),
            actual=actual, expected=0.0 if cell.kind is FindingKind.NEW_CATEGORY else expected, low=low, high=high,
            severity=SEVERITIES[(score >= _MEDIUM) + (score >= _HIGH)], score=score, message="",
        )  # fmt: skip
        message = sentence(finding, by_baseline=bool(cell.at(reading.is_by_baseline)), others=others)
        return finding.model_copy(update={"message": message})

    def _rank(self, cell: _Cell) -> tuple[object, ...]:
        """Which flag speaks for a column: a value that came or went, then by the order of the gauges."""
        category = cell.reading.gauge.category(cell.index) or ""
        named = _NAMED_FIRST.index(cell.kind) if cell.kind in _NAMED_FIRST else len(_NAMED_FIRST)
        return named, self._readings.index(cell.reading), -round(abs(cell.at(cell.reading.surprise)), 6), category

    def _explaining(self, lead: _Cell) -> tuple[_Cell, int]:
        """Return the group that the evidence points to, and how many more are flagged beside it."""
        reading, window, history = lead.reading, lead.window, self._history
        kin = self._kin_of(lead)
        groups, sign = reading.gauge.series[kin] // history.width, np.sign(lead.at(reading.effect))
        effects, surprises = sign * reading.effect[kin, window], sign * reading.surprise[kin, window]
        flags = reading.flags[kin, window] & (effects > 0)
        is_known, rows = ~np.isnan(effects), history.sizes[groups, window]
        weights = np.where(is_known, np.maximum(rows, 1), 0)
        is_whole = flags & (groups == 0)
        explains = (flags | (is_whole.any() & (surprises > _TELLING))) & (groups > 0)
        for families in self._families[:, groups]:
            own = families >= 0
            total, moved = (
                np.bincount(families + 1, each)[families + 1] for each in (weights, np.nan_to_num(weights * effects))
            )
            explains &= ~own | ((moved - weights * effects) / (total - weights) < _REST * effects)
        if explains.any():
            best = int(np.nanargmax(np.where(explains, surprises, np.nan)))
        elif is_whole.any():
            best = self._newcomer(reading, kin, groups, window, sign)
        else:
            best = int(np.argmax(np.where(flags, np.nan_to_num(surprises), -np.inf)))
        slices = self._families[0, groups]
        others = int((flags & (slices == slices[best])).sum() - flags[best]) if slices[best] >= 0 else 0
        return _Cell(reading, int(kin[best]), window), others

    def _newcomer(self, reading: Reading, kin: np.ndarray, groups: np.ndarray, window: int, sign: float) -> int:
        """The whole table, unless a model version with no history is all that moved, or is all there is."""
        whole = int(np.argmin(groups))
        own = [self._history.groups[number] for number in groups]
        is_model = np.array([group.slice_key is None and group.model_id != ALL_MODELS for group in own])
        is_present = is_model & ~np.isnan(reading.actual[kin, window])
        is_new = is_present & ~reading.is_by_history[kin, window] & reading.is_by_history[kin[whole], window]
        if is_new.sum() != 1 or (sign * reading.surprise[kin, window] > _TELLING)[is_present & ~is_new].any():
            return whole
        newcomer = int(np.argmax(is_new))
        for values in (reading.expected, reading.low, reading.high):
            values[kin[newcomer], window] = values[kin[whole], window]
        change = reading.actual[kin[newcomer], window] - reading.expected[kin[whole], window]
        reading.effect[kin[newcomer], window] = change / reading.least[kin[whole], window]
        return newcomer if sign * reading.effect[kin[newcomer], window] >= 1 else whole

    @cached_property
    def _families(self) -> np.ndarray:
        """[2, group]: a number shared with the other values of its slice, and with the other models; or -1."""
        numbers: dict[object, int] = {}
        return np.array(
            [
                (
                    numbers.setdefault((0, key, model), len(numbers)) if key is not None else -1,
                    numbers.setdefault((1, key, value), len(numbers)) if model != ALL_MODELS else -1,
                )
                for key, value, model in self._history.groups
            ]
        ).T

    def _kin_of(self, cell: _Cell) -> np.ndarray:
        """Return the reading's series of the same column and category."""
        gauge = cell.reading.gauge
        if cell.reading not in self._kin:
            members = defaultdict(list)
            for index, column in enumerate((gauge.series % self._history.width).tolist()):
                members[column, gauge.category(index)].append(index)
            self._kin[cell.reading] = {subject: np.array(indices) for subject, indices in members.items()}
        category = gauge.category(cell.index)
        return self._kin[cell.reading][gauge.series[cell.index] % self._history.width, category]

    def _group(self, cell: _Cell) -> int:
        return int(cell.reading.gauge.series[cell.index]) // self._history.width

    @staticmethod
    def _size(cell: _Cell) -> float:
        return abs(cell.at(cell.reading.effect))


def _score(kind: FindingKind, size: float, share: float, *, is_fall: bool) -> float:
    """The change as a multiple of the least that matters, counted half for a sliver of the rows, and damped from 4."""
    score = size * (1 + np.sqrt(share)) / 2
    if kind is FindingKind.NULL_SHARE and is_fall:
        score = _MEDIUM * score / (score + _MEDIUM)  # fewer nulls may be a default that hides them, or a repair
    return round(float(score if score <= _HIGH else _HIGH + 2 * np.log2(min(score, 1e6) / _HIGH)), 3)
