"""OpenLineage events as reports on runs."""

import json
import re
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, Field, StringConstraints, ValidationError

from limno.errors import InvalidInput, LimitExceeded
from limno.spec.lineage import Run
from limno.spec.model import invalid_input

MAX_FILE_BYTES = 1 << 30

_STATES = {"START": "RUNNING", "RUNNING": "RUNNING", "COMPLETE": "SUCCESS", "FAIL": "FAILED", "ABORT": "CANCELED"}
_SCHEMES = {"s3a": "s3", "s3n": "s3", "gcs": "gs"}
_LINK_KEYS = ("run_page_url", "runPageUrl", "log_url", "url")

_Name = Annotated[str, StringConstraints(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")]


class _Named(BaseModel):
    namespace: _Name
    name: _Name
    facets: dict[str, Any] | None = None


class _Run(BaseModel):
    id: _Name = Field(alias="runId")
    facets: dict[str, Any] | None = None


class _Event(BaseModel):
    time: datetime = Field(alias="eventTime")
    kind: str | None = Field(None, alias="eventType")
    job: _Named
    run: _Run | None = None  # a job event states a job's datasets without a run
    inputs: list[_Named] | None = Field(None, max_length=10_000)
    outputs: list[_Named] | None = Field(None, max_length=10_000)


def runs_of(events: Any) -> list[Run]:
    """Read one event, or a list of them, as parsed JSON. An event about a dataset alone says nothing of lineage."""
    runs = []
    for values in events if isinstance(events, list) else [events]:
        if isinstance(values, dict) and "dataset" in values and "job" not in values:
            continue
        try:
            event = _Event.model_validate(values)
        except ValidationError as error:
            raise InvalidInput(f"This is not an OpenLineage run event. {invalid_input(error)}") from None
        if not 1970 <= event.time.year < 9000:
            raise InvalidInput(f"{event.time} is not the time of a run. Check eventTime.", "eventTime")
        runs.append(
            Run(
                namespace=event.job.namespace,
                name=event.job.name,
                run_id=event.run.id if event.run else "",
                time=event.time if event.time.tzinfo else event.time.replace(tzinfo=UTC),
                state=_STATES.get((event.kind or "").upper()),
                url=next(_links(event.run.facets if event.run else None, depth=3), None),
                inputs=tuple(map(_aliases, event.inputs or ())),
                outputs=tuple(map(_aliases, event.outputs or ())),
            )
        )
    return runs


def read_runs(file: Path) -> list[Run]:
    """Read a file of events: one, an array, or one after another as the clients' file transport writes them."""
    try:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise LimitExceeded(f"{file} is over {MAX_FILE_BYTES >> 30} GB. Split it.")
        text = file.read_text("utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        raise InvalidInput(f"{file} cannot be read as UTF-8 text: {error}.") from None
    runs, position, next_value, decoder = [], 0, re.compile(r"\S"), json.JSONDecoder()
    while found := next_value.search(text, position):
        try:
            events, position = decoder.raw_decode(text, found.start())
            runs += runs_of(events)
        except (ValueError, RecursionError) as error:
            raise InvalidInput(f"{file} is not JSON: {error}.") from None
        except InvalidInput as error:
            line = text.count("\n", 0, found.start()) + 1
            raise InvalidInput(f"{file}, line {line}: {error}") from None
    return runs


def _aliases(dataset: _Named) -> tuple[str, ...]:
    """Return what a dataset may be known by here: a storage location or a full name, its own or a symlink's."""
    names = [(dataset.namespace, dataset.name)]
    symlinks = (dataset.facets or {}).get("symlinks")
    links = symlinks.get("identifiers") if isinstance(symlinks, dict) else None
    for link in links[:20] if isinstance(links, list) else ():
        if isinstance(link, dict) and isinstance(link.get("name"), str):
            names.append((str(link.get("namespace")), link["name"]))
    aliases = []
    for namespace, name in names:
        scheme, _, host = namespace.partition("://")
        if scheme in ("file", "file:") and name.startswith("/"):
            aliases += [name.rstrip("/"), f"file://{name.rstrip('/')}"]
        else:
            place = f"{_SCHEMES.get(scheme, scheme)}://{host.rstrip('/')}" if host else namespace
            aliases += [f"{place}/{name.strip('/')}", name.replace("`", "").rstrip("/")]
    return tuple(dict.fromkeys(aliases))


def _links(facets: Any, depth: int) -> Iterator[str]:
    """The standard has no place for a run's page, so integrations put it in facets of their own."""
    if isinstance(facets, dict) and depth:
        yield from (facets[key][:2000] for key in _LINK_KEYS if isinstance(facets.get(key), str))
        for inner in facets.values():
            yield from _links(inner, depth - 1)
