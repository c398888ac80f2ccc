"""The kinds of text that settings of every sort are made of."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Field

from limno.errors import InvalidInput

THIS_MACHINE = ("localhost", "127.0.0.1", "::1")
_ADDRESS = re.compile(r"[^\x00-\x20\x7f@,;<>()]{1,64}@[\w.-]{1,253}")


def check_address(address: str, field: str | None = None) -> str:
    if not _ADDRESS.fullmatch(address):
        raise InvalidInput(f"{address[:320]!r} is not an email address. Write one like oncall@example.com.", field)
    return address


def _check_url(url: str) -> str:
    try:
        parts = urlsplit(url := url.strip())
        is_valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid or " " in url or not url.isprintable():
        raise ValueError("it must be a web address that starts with https:// or http://")  # unquoted: it is a secret
    return url


def _check_title(name: str) -> str:
    if not 0 < len(name := name.strip()) <= 255 or not name.isprintable():
        raise ValueError("it takes 1 to 255 characters, on one line")
    return name


Label = Annotated[str, Field(max_length=1000)]
Names = Annotated[tuple[str, ...], BeforeValidator(lambda names: (names,) if isinstance(names, str) else names or ())]
Url = Annotated[str, Field(max_length=8000), AfterValidator(_check_url)]
Title = Annotated[str, AfterValidator(_check_title)]  # the name of a destination, an alert or a saved query
Template = Annotated[str, Field(max_length=50_000)]
