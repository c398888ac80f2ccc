"""A POST to any address: the message as JSON, or whatever the destination's body template makes of it."""

import json
from collections.abc import Callable
from html import escape
from typing import Any
from urllib.parse import quote_plus

from limno.errors import InvalidInput, suggest
from limno.notify import mustache
from limno.notify.attempt import Attempt, Undelivered
from limno.spec.text import plain, spelled


def send(attempt: Attempt) -> None:
    from limno.notify.http import post

    to = attempt.destination
    try:
        content = _body(attempt).encode(errors="replace")
    except InvalidInput as error:
        raise Undelivered(str(error), is_final=True) from None
    auth = (to.username or "", to.password or "") if to.username or to.password else None
    # A proxy answers 404 while the service behind it is being deployed.
    post(attempt, to.url, content=content, headers=_headers(attempt), auth=auth, also_passing=(404,))


def check(sample: Attempt) -> None:
    """Refuse a body template that names an unknown variable, or that should give JSON and does not."""
    known = _fields(sample)
    if unknown := mustache.outer_names(sample.destination.body or "") - known.keys():
        name = min(unknown)
        raise InvalidInput(f"The body has no variable {{{{{name}}}}}. {suggest(name, known, 'Variables')}", "body")
    try:
        if "json" in _headers(sample)["content-type"]:
            json.loads(_body(sample))
    except (ValueError, RecursionError) as error:
        advice = 'Put text variables in quotes, as in "{{title}}", or set a Content-Type header.'
        raise InvalidInput(f"The body does not give JSON ({error}). {advice}", "body") from None


def _headers(attempt: Attempt) -> dict[str, str]:
    given = {name.lower(): value.strip() for name, value in attempt.destination.headers.items()}
    return {"content-type": "application/json", "idempotency-key": attempt.id} | given


def _fields(attempt: Attempt) -> dict[str, Any]:
    fields = plain(attempt.message.model_dump(exclude={"html", "link", "pagers_only"}))
    return {"id": attempt.id, **fields, "url": attempt.url}


def _body(attempt: Attempt) -> str:
    if not (template := attempt.destination.body):
        return json.dumps(_fields(attempt))
    content_type = _headers(attempt)["content-type"]
    escapes: dict[str, Callable[[Any], str]] = {
        "json": lambda value: json.dumps(value)[1:-1] if isinstance(value, str) else json.dumps(value),
        "urlencoded": lambda value: quote_plus(spelled(value)),
        "xml": lambda value: escape(spelled(value)),
    }
    write = next((write for kind, write in escapes.items() if kind in content_type), spelled)
    return mustache.render(template, _fields(attempt), write)
