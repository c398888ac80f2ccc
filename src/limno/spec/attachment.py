"""Which Unity Catalog to mirror, and how to read its tables."""

import re
from urllib.parse import urlsplit

from pydantic import Field, field_validator

from limno.spec.fields import THIS_MACHINE
from limno.spec.model import Model


class AttachmentSpec(Model):
    url: str  # of the server, without the API's path
    token: str | None = Field(None, repr=False)
    source: str  # the catalog's name there
    schemas: tuple[str, ...] = ()  # none for all
    storage_options: dict[str, str] = Field({}, repr=False)
    own_credentials: bool = False  # rather than those that the catalog lends

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str) -> str:
        """An address copied from a browser may end in `/?o=123`, and one from Databricks' settings has no scheme."""
        parts = urlsplit(url.strip() if "://" in url else f"https://{url.strip()}")
        if parts.scheme not in ("http", "https") or parts.port == 0 or not re.fullmatch(r"[\w.:\[\]-]+", parts.netloc):
            raise ValueError("Give the server's address, such as https://uc.example.com, and the token apart from it")
        return f"{parts.scheme}://{parts.netloc}{parts.path.partition('/api/2.')[0].rstrip('/')}"

    @property
    def is_on_this_machine(self) -> bool:
        return urlsplit(self.url).hostname in THIS_MACHINE
