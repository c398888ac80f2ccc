"""A profile's metric tables under one choice of filters: what every view starts from."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property

import numpy as np
import pyarrow as pa

from limno.dashboards.axis import Axis
from limno.dashboards.conditions import BASELINE_ONLY, WINDOW, Among, Conditions, Starts, among
from limno.dashboards.filters import Filters, Slice
from limno.dashboards.measures import Measure, measures_of
from limno.dashboards.reading import MetricTable, Rows
from limno.dashboards.selection import floats, values_at
from limno.errors import InvalidInput, suggest
from limno.findings.table import SCHEMA, from_table
from limno.profiling.clock import NO_TIME, instant_of
from limno.profiling.tables import PROFILE_MODEL_POSITION, read_rows
from limno.spec.findings import Finding, Window
from limno.spec.profile import ALL_MODELS, TABLE_ROW, ProfileSpec
from limno.spec.words import counted
from limno.spec.zones import zone_named

MOST_FINDINGS = 1500  # on one page: the latest window's, and then the worst


@dataclass(frozen=True)
class Subject:
    name: str
    spec: ProfileSpec
    profile: MetricTable
    drift: MetricTable
    findings: MetricTable
    finished: Mapping[str | None, Window | None]  # the latest window that has been judged, by granularity
    undismissed: Callable[[Sequence[Finding]], Sequence[Finding]] = list

    @property
    def model_column(self) -> str:
        return str(self.profile.source.schema.names[PROFILE_MODEL_POSITION])


class Board:
    def __init__(self, subject: Subject, filters: Filters) -> None:
        self.subject, self.filters, self.spec = subject, filters, subject.spec
        self.model_column = subject.model_column
        self.zone = zone_named(self.spec.timezone)
        self._totals = subject.profile.where({"column_name": among(TABLE_ROW)})
        whole = self._totals.where(self.group(Slice(), ALL_MODELS))
        self.has_baseline = bool(len(whole.where({WINDOW: BASELINE_ONLY})))
        self.is_by_baseline = self.has_baseline and filters.compare != "previous"
        whole = whole.where({WINDOW: Starts(NO_TIME + 1, -NO_TIME)})
        # Expired windows may be of granularities that the monitor no longer has, and a new one may have no rows yet.
        filled = [name for (name,) in whole.groups("granularity")]
        known = dict.fromkeys([*(self.spec.granularities or [None]), *filled])
        self.granularities: list[str | None] = sorted(known, key=lambda name: name not in filled)
        self.granularity = self._chosen_granularity()
        self.finished = subject.finished.get(self.granularity)
        whole = whole.where({"granularity": among(self.granularity)})
        self.has_rows = bool(len(whole))
        self.axis = self._axis(whole)
        self.totals = self._totals.only(self.during)  # the `:table` rows of every slice and model
        self.slice_keys = list(dict.fromkeys([*self.spec.slices, *filter(None, self.totals.key("slice_key").texts)]))
        self.slice, self.model = Slice.parse(filters.slice, self.slice_keys), filters.model
        self.own_totals = self.totals.only(self.own)

    def _chosen_granularity(self) -> str | None:
        names = {granularity or "snapshots": granularity for granularity in self.granularities}
        if (wanted := self.filters.granularity) is None:
            return self.granularities[0]
        if wanted not in names:
            raise InvalidInput(f"There are no windows of {wanted[:50]!r}. {suggest(wanted[:50], names)}", "granularity")
        return names[wanted]

    def _axis(self, whole: Rows) -> Axis:
        finished = instant_of(self.finished.start) if self.finished and len(whole) else None
        if self.granularity is None or self.granularity not in self.subject.finished:  # nothing judges these
            starts, ends = whole.starts, floats(values_at(whole, (WINDOW, "end")).cast(pa.int64()))
            finished = max(starts[ends <= instant_of(datetime.now(UTC))].tolist(), default=None)
        partial = whole.starts[floats(whole.column("is_partial")) == 1]
        return Axis.of(self.granularity, self.zone, self.filters, whole.starts, partial, finished)

    def group(self, part: Slice, model: str) -> dict[str, Among]:
        value = {"slice_value": among(part.value)} if part.key else {}
        return {"slice_key": among(part.key), **value, self.model_column: among(model)}

    @property
    def own(self) -> Conditions:
        """The slice and model that were chosen."""
        return self.group(self.slice, self.model)

    @property
    def during(self) -> Conditions:
        return {"granularity": among(self.granularity), WINDOW: self.axis.span}

    @property
    def against(self) -> Conditions:
        return {"drift_type": among("BASELINE" if self.is_by_baseline else "CONSECUTIVE")}

    def at(self, place: int) -> Conditions:
        start = int(self.axis.starts[place])
        return {"granularity": among(self.granularity), WINDOW: Starts(start, start)}

    @property
    def comparison(self) -> str:
        return "the baseline" if self.is_by_baseline else f"the {'window' if self.granularity else 'snapshot'} before"

    @cached_property
    def focus(self) -> int:
        """The window that is looked into: the one chosen, or else the latest finished one that has rows."""
        if self.filters.window:
            return self.axis.place_of(self.filters.window)
        places = np.sort(self.axis.places(self.own_totals.starts))
        finished = places[~self.axis.is_unfinished[places]]
        return int(finished[-1] if len(finished) else places[-1] if len(places) else len(self.axis) - 1)

    @property
    def dates(self) -> str:
        """What the windows shown hold, in words."""
        counts, starts = floats(self.own_totals.column("count")), self.own_totals.starts
        if not len(counts):
            return "No rows"
        when = f"{self.axis.between(starts.min(), starts.max())} ({self.spec.timezone})"
        if self.granularity is None:  # each snapshot counts the same rows again
            return f"{counted(int(counts[starts.argmax()]), 'row')}, in {counted(len(counts), 'snapshot')}: {when}"
        return f"{counted(int(counts.sum()), 'row')} in {counted(len(counts), 'window')} of {self.granularity}: {when}"

    def window_name(self, place: int) -> str:
        return self.axis.name(self.axis.starts[place]) + " (unfinished)" * bool(self.axis.is_unfinished[place])

    @cached_property
    def slices(self) -> list[Slice]:
        """Those with rows in these windows, by expression and then the largest first."""
        rows = self.totals.where({"slice_key": among(*self.slice_keys), self.model_column: among(ALL_MODELS)})
        counts = floats(rows.column("count"))
        sizes = {Slice(*part): counts[own].sum() for part, own in rows.groups("slice_key", "slice_value").items()}
        return sorted(sizes, key=lambda part: (self.slice_keys.index(part.key or ""), -sizes[part], part.label))

    @cached_property
    def models(self) -> list[str]:
        """The newest first."""
        rows = self.totals.where({"slice_key": among(None)})
        firsts = {model: rows.starts[own].min() for (model,), own in rows.groups(self.model_column).items()}
        return sorted(firsts.keys() - {ALL_MODELS, None}, key=lambda model: (firsts[model], model), reverse=True)

    @cached_property
    def columns(self) -> list[str]:
        """Those that the table has in the window in focus, in its order."""
        whole = {**self.at(self.focus), **self.group(Slice(), ALL_MODELS)}
        filled = self.totals.only(whole).column("non_null_columns").flatten().to_pylist()
        names = self.subject.profile.where(whole).texts("column_name")
        return [name for name in dict.fromkeys([*filled, *sorted(names)]) if name != TABLE_ROW]

    @cached_property
    def measures(self) -> list[Measure]:
        return measures_of(self.spec, self.subject.profile.source.schema, self.subject.drift.source.schema)

    def found(self, part: Slice, *columns: str) -> Sequence[Finding]:
        """Return the findings of these windows, oldest first, and perhaps only of some columns.

        The whole table's take in those of its slices and models. A slice's take in the whole table's, since a change
        in every slice is reported just once.
        """
        conditions = {**self.during, **({"column_name": among(*columns)} if columns else {})}
        if part.key:
            conditions |= {"slice_key": among(None, part.key), "slice_value": among(None, part.value)}
        if self.model != ALL_MODELS:
            conditions["model_id"] = among(ALL_MODELS, self.model)
        rows = self.subject.findings.where(conditions)
        is_latest = rows.starts == rows.starts.max(initial=NO_TIME)
        kept = np.lexsort((-floats(rows.column("score")), ~is_latest))[:MOST_FINDINGS]
        table = read_rows(rows.as_source(), SCHEMA.names).take(kept[np.argsort(rows.starts[kept], kind="stable")])
        found = self.subject.undismissed(from_table(table))
        return [each for each in found if not part.key or each.slice_key is None or each.slice_value == part.value]

    @cached_property
    def findings(self) -> Sequence[Finding]:
        return self.found(self.slice)

    @cached_property
    def weights(self) -> Counter[str]:
        """The sum of each column's findings' scores, none counting for more than a few high ones."""
        weights = Counter[str]()
        for finding in self.findings:
            weights[finding.column_name] += round(min(finding.score, 10))
        return weights
