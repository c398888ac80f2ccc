"""A computation as rounds of `map(run, tasks)`: partition, digest, measure and compare, finish."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from limno.lake.source import Source
from limno.profiling import plan, spill
from limno.profiling.batch import Digest
from limno.profiling.executor import Threads
from limno.profiling.output import Produced
from limno.profiling.recipe import bind_baseline
from limno.profiling.rows import Context, Summary
from limno.profiling.spans import Span
from limno.profiling.tasks import Finish, Keep, Measure, digest_part, finish, measure


class Computed(NamedTuple):
    profile: Produced
    drift: Produced
    kept: Summary | None = None


@dataclass(frozen=True)
class Engine:
    executor: Threads
    sizes: plan.Sizes = plan.Sizes()  # noqa: RUF009 (it is immutable)

    def baseline(self, context: Context, baseline: Source) -> Computed:
        """Profile the baseline, and keep its distributions for `Context.baseline`."""
        context = replace(
            context,
            recipe=bind_baseline(context.recipe, baseline),
            schema=baseline.schema,
            log_type="BASELINE",
            source_version=baseline.version,
            previous_snapshot=None,
            baseline=None,
        )
        return self.compute(context, [Span.whole(baseline.fragments)], Keep.EXACT, "Profiling the baseline")

    def compute(
        self, context: Context, spans: Sequence[Span], keep: Keep = Keep.NOTHING, stage: str = "Profiling"
    ) -> Computed:
        with TemporaryDirectory(prefix="limno-") as folder:
            spans = [self._in_time_order(context, span, Path(folder)) for span in spans if len(span.windows)]
            parts = [
                part
                for span in spans
                for part in plan.divide(span, context.recipe.columns, self.executor.workers, self.sizes)
            ]
            tasks = [Measure(context, span, columns, keep) for span, hands in parts for columns in hands]
            measured = self.executor.map(measure, self._with_digests(tasks), stage)
        notes = iter(result.notes for result in measured)
        finishing = [Finish(context, span.granularity, [next(notes) for _ in hands]) for span, hands in parts]
        results = [*self.executor.map(finish, finishing, "Finishing"), *measured]
        kept = None
        if keep is not Keep.NOTHING:
            summaries = [result.kept for result in results if result.kept]
            kept = Summary(
                summaries[0].groups, {name: column for part in summaries for name, column in part.columns.items()}
            )
        return Computed(
            Produced.join(part.profile for part in results), Produced.join(part.drift for part in results), kept
        )

    def _in_time_order(self, context: Context, span: Span, folder: Path) -> Span:
        recipe = context.recipe
        if recipe.clock is None:
            return span
        inputs = [name for column in recipe.columns for name in recipe.inputs_of(column)]
        columns = list(dict.fromkeys([recipe.clock.column.path[0], *recipe.key_columns, *inputs]))
        return spill.in_time_order(span, columns, recipe.clock, self.sizes.held, folder, self.executor)

    def _with_digests(self, tasks: Sequence[Measure]) -> list[Measure]:
        parts = [
            (index, replace(task, span=span))
            for index, task in enumerate(tasks)
            for span in plan.split_by_file(task.span, self.sizes)
        ]
        digests: list[dict[int, list[Digest]]] = [{} for _ in tasks]
        results = self.executor.map(digest_part, [part for _, part in parts], "Reducing large windows")
        for (index, part), result in zip(parts, results, strict=True):
            digests[index].setdefault(int(part.span.windows["start"][0]), []).append(result)
        return [replace(task, digests=own) for task, own in zip(tasks, digests, strict=True)]
