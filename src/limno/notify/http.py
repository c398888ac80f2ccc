"""One POST, and what its answer means for the message."""

import logging
import time
from collections.abc import Mapping
from email.utils import mktime_tz, parsedate_tz
from functools import cache
from typing import Any

import httpx

from limno.notify.attempt import TIMEOUT_SECONDS, Attempt, Undelivered

_MOST_ANSWER = 65_536  # bytes
_PASSING = (408, 425, 429)  # and every 5xx

logging.getLogger("httpx").setLevel(logging.WARNING)  # it logs each URL, and ours are secrets


def post(attempt: Attempt, url: str | None, *, also_passing: tuple[int, ...] = (), **request: Any) -> str:
    """Return the start of a successful answer. Redirects are not followed: they would carry secrets elsewhere."""
    assert url
    try:
        with (
            httpx.Client(timeout=TIMEOUT_SECONDS, verify=_certificates(), headers={"User-Agent": "Limno"}) as client,
            client.stream("POST", url, **request) as response,
        ):
            answer = _read(response)
    except (httpx.HTTPError, httpx.InvalidURL, UnicodeError) as error:
        raise Undelivered(f"It could not be reached ({type(error).__name__}): {attempt.quote(str(error))}") from None
    if not response.is_success:
        raise refusal(response.status_code, attempt.quote(answer), response.headers, also_passing)
    return answer


def refusal(
    status: int, answer: str, headers: Mapping[str, str] = {}, also_passing: tuple[int, ...] = ()
) -> Undelivered:
    reason = f"It answered HTTP {status}{': ' + answer if answer else '.'}"
    is_final = status < 500 and status not in _PASSING + also_passing
    return Undelivered(reason, is_final=is_final, retry_after=_seconds(headers.get("retry-after", "")))


_certificates = cache(httpx.create_ssl_context)


def _read(response: httpx.Response) -> str:
    """The status has already said whether the message arrived, so a long, slow or broken body changes nothing."""
    content, deadline = b"", time.monotonic() + TIMEOUT_SECONDS
    try:
        for chunk in response.iter_bytes():
            content += chunk
            if len(content) > _MOST_ANSWER or time.monotonic() > deadline:
                break
    except httpx.HTTPError:
        pass
    return content[:_MOST_ANSWER].decode(errors="replace")


def _seconds(retry_after: str) -> float | None:
    if retry_after.isdecimal():
        return float(retry_after)
    date = parsedate_tz(retry_after)
    return max(mktime_tz(date) - time.time(), 0) if date and date[0] < 10_000 else None
