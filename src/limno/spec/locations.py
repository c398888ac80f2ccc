"""Storage locations as people type them."""

import os
import re
from pathlib import Path
from typing import Annotated

from pydantic import BeforeValidator

from limno.errors import InvalidInput


def refuse_credentials(location: str) -> None:
    if re.search(r"://[^/]*:.*@|://.*\?", location):
        raise InvalidInput("A location is shown to its readers, so it cannot hold credentials. Give them as options.")


def absolute(location: object) -> object:
    """Return a path or URI in a form that means the same from any working folder."""
    if not isinstance(location, str | Path):
        return location
    if not str(location).strip() or "\x00" in str(location):
        raise InvalidInput(f"{location!r} is not a location. Give a folder, or a URI such as s3://bucket/folder.")
    refuse_credentials(str(location))
    if "://" in str(location) or str(location).startswith("file:"):
        return str(location).rstrip("/")
    return os.path.normpath(Path(location).expanduser().absolute())  # a link stays one, since it may be repointed


LocationText = Annotated[str, BeforeValidator(absolute)]
