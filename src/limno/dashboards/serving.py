"""An endpoint's health as charts."""

from collections.abc import Callable, Mapping, Sequence
from datetime import UTC, datetime

import numpy as np

from limno.dashboards.figures import Figure, bars, clock_times, line, over_time
from limno.spec.traffic import Tally, total

Series = Mapping[str, Sequence[Tally]]  # for each model, a tally for each step


def health_charts(starts: Sequence[datetime], by_model: Series, step: str) -> dict[str, Figure]:
    """Return figures by title. CPU and memory are among them only if a model server has reported them."""
    together = [total(tallies) for tallies in zip(*by_model.values(), strict=True)]

    def chart(series: Mapping[str, Sequence[float | None]], unit: str = "", *, stacked: bool = False) -> Figure:
        draw = bars if stacked else line
        traces = [draw(name, np.array(y, float), series=place) for place, (name, y) in enumerate(series.items())]
        layout = {"barmode": "stack", "showlegend": True, "yaxis": {"rangemode": "tozero"}}
        return over_time(traces, x=clock_times(starts, UTC), unit=unit, **layout)

    def each_model(measure: Callable[[Tally], float | None]) -> dict[str, list[float | None]]:
        return {model: list(map(measure, tallies)) for model, tallies in by_model.items()}

    errors = {
        "4xx": [100 * tally.errors_4xx / tally.requests if tally.requests else None for tally in together],
        "5xx": [100 * tally.errors_5xx / tally.requests if tally.requests else None for tally in together],
    }
    latency = {f"p{rank}": [tally.latency.quantile(rank / 100) for tally in together] for rank in (50, 95, 99)}
    charts = {
        f"Requests {step}": chart(each_model(lambda tally: tally.requests), stacked=True),
        "Errors, as a share of requests": chart(errors, "%"),
        "Latency in ms": chart(latency),
        "Prediction time in ms, p95": chart(each_model(lambda tally: tally.predicting.quantile(0.95))),
        "Time in the queue in ms, p95": chart(each_model(lambda tally: tally.queueing.quantile(0.95))),
        "Concurrent requests, peak": chart(each_model(lambda tally: tally.concurrency)),
    }
    reported = {
        "CPU, peak share of one core": (each_model(lambda tally: tally.cpu_percent), "%"),
        "Memory in use, peak": (each_model(lambda tally: tally.memory_percent), "%"),
        "Memory in MB, peak": (each_model(lambda tally: tally.memory_bytes and tally.memory_bytes / 1e6), ""),
    }
    for title, (series, unit) in reported.items():
        if any(value is not None for values in series.values() for value in values):
            charts[title] = chart(series, unit)
    return charts
