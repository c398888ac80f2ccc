"""An endpoint in Databricks' format, and its health in Prometheus's, under Databricks' names."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from prometheus_client import generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric

from limno.spec.traffic import Tally, total
from limno.wire.fields import milliseconds
from limno.workspace.endpoint_traffic import MINUTE, Period, start_of
from limno.workspace.endpoints import Endpoint, Served

_LABELS = ("endpointName", "servedModelName")
_EDGES = (5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 30_000, 60_000, 120_000, 300_000, 600_000)
_FRESH = timedelta(minutes=2)  # an older reading of CPU or memory is left out

_OF_LAST_MINUTE = {
    "request_count_total": ("requests", "Requests answered in the last full minute."),
    "request_4xx_count_total": ("errors_4xx", "Those that got a 4xx status."),
    "request_5xx_count_total": ("errors_5xx", "Those that got a 5xx status."),
    "limno_endpoint_concurrent_requests": ("concurrency", "The most requests under way at once in that minute."),
}
_SINCE_CREATION = {
    "limno_endpoint_requests": ("requests", "Requests answered."),
    "limno_endpoint_4xx": ("errors_4xx", "Requests that got a 4xx status."),
    "limno_endpoint_5xx": ("errors_5xx", "Requests that got a 5xx status."),
    "limno_endpoint_unlogged": ("unlogged", "Requests that the spool could not take."),
}
_HISTOGRAMS = {
    "request_latency_ms": ("latency", "From a request's arrival to its answer."),
    "model_queue_time_ms": ("queueing", "Waiting for a turn with the model."),
    "model_prediction_latency_ms": ("predicting", "Waiting for the model's answer."),
}
_REPORTED = {
    "cpu_usage_percentage": ("cpu_percent", "CPU that the model server reports using; one core is 100."),
    "mem_usage_percentage": ("memory_percent", "The share of its memory that the model server reports using."),
    "limno_endpoint_memory_bytes": ("memory_bytes", "Memory that the model server reports holding."),
}


def endpoint_to_wire(endpoint: Endpoint) -> dict[str, Any]:
    routes = [
        {"served_entity_name": model.name, "served_model_name": model.name, "traffic_percentage": model.traffic}
        for model in endpoint.models
    ]
    config = {
        "config_version": endpoint.version,
        "served_entities": [_served(endpoint, model, "entity") for model in endpoint.models],
        "served_models": [_served(endpoint, model, "model") for model in endpoint.models],
        "traffic_config": {"routes": routes},
    }
    return {
        "id": endpoint.id,
        "name": endpoint.name,
        "creator": endpoint.owner,
        "description": endpoint.comment,
        "creation_timestamp": milliseconds(endpoint.created_at),
        "last_updated_timestamp": milliseconds(endpoint.updated_at),
        "permission_level": endpoint.level,
        "state": {"ready": "READY" if endpoint.is_ready else "NOT_READY", "config_update": "NOT_UPDATING"},
    } | _with_table(config, endpoint)


def _served(endpoint: Endpoint, model: Served, kind: str) -> dict[str, Any]:
    return {
        "name": model.name,
        f"{kind}_name": endpoint.name,
        f"{kind}_version": model.name,
        "max_provisioned_concurrency": endpoint.concurrency,
        "state": {"deployment": "DEPLOYMENT_RECOVERING" if model.is_down else "DEPLOYMENT_READY"},
    }


def _with_table(config: dict[str, Any], endpoint: Endpoint) -> dict[str, Any]:
    """Older code looks for the payload table in one place, and newer code in another."""
    if not endpoint.payload_table:
        return {"config": config}
    catalog, schema, name = endpoint.payload_table.split(".")
    table = {"enabled": True, "catalog_name": catalog, "schema_name": schema}
    table["table_name_prefix"] = name.removesuffix("_payload")
    status = {"name": name, "status": "FAILED" if endpoint.failure else "READY", "status_message": endpoint.failure}
    capture = table | {"state": {"payload_table": status}}
    return {"config": config | {"auto_capture_config": capture}, "ai_gateway": {"inference_table_config": table}}


@dataclass(frozen=True)
class Exposition:
    endpoint: Endpoint
    minutes: Sequence[Period]
    totals: Sequence[Period]
    at: datetime

    def text(self) -> bytes:
        return generate_latest(self)

    def collect(self) -> Iterator[Metric]:
        end, at = start_of(self.at.timestamp(), MINUTE), self.at.timestamp()
        last_minute = [period for period in self.minutes if period.start == end - timedelta(minutes=1)]
        for name, (field, meaning) in _OF_LAST_MINUTE.items():
            gauge = GaugeMetricFamily(name, meaning, labels=_LABELS)
            for labels, tally in self._by_model(last_minute):
                # Stamped with the minute's end, so that Prometheus keeps it once however often it scrapes.
                gauge.add_metric(labels, getattr(tally, field), end.timestamp())
            yield gauge
        for name, (field, meaning) in _SINCE_CREATION.items():
            counter = CounterMetricFamily(name, meaning, labels=_LABELS)
            for labels, tally in self._by_model(self.totals):
                counter.add_metric(labels, getattr(tally, field), timestamp=at)
            yield counter
        for name, (field, meaning) in _HISTOGRAMS.items():
            histogram = HistogramMetricFamily(name, meaning, labels=_LABELS)
            for labels, tally in self._by_model(self.totals):
                times = getattr(tally, field)
                buckets = [*((str(edge), times.within(edge)) for edge in _EDGES), ("+Inf", times.count)]
                histogram.add_metric(labels, buckets, times.total_ms, at)
            yield histogram
        yield from self._present(at)

    def _present(self, at: float) -> Iterator[Metric]:
        meaning = "Requests that the model is sent at a time, at most."
        limits = GaugeMetricFamily("provisioned_concurrent_requests_total", meaning, labels=_LABELS)
        for model in self.endpoint.models:
            limits.add_metric((self.endpoint.name, model.name), self.endpoint.concurrency, at)
        yield limits
        checks = {m.name: m.check for m in self.endpoint.models if m.check and self.at - m.check.at < _FRESH}
        for name, (field, meaning) in _REPORTED.items():
            gauge = GaugeMetricFamily(name, meaning, labels=_LABELS)
            for model_name, check in checks.items():
                if (value := getattr(check, field)) is not None:
                    gauge.add_metric((self.endpoint.name, model_name), value, at)
            if gauge.samples:
                yield gauge

    def _by_model(self, periods: Sequence[Period]) -> Iterator[tuple[tuple[str, str], Tally]]:
        """A model that was taken off the endpoint stays, so that sums never fall."""
        for name in sorted({model.name for model in self.endpoint.models} | {period.model for period in periods}):
            yield (self.endpoint.name, name), total(period.tally for period in periods if period.model == name)
