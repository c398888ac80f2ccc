"""One try at one message, and how it can fail."""

import re
from dataclasses import dataclass, field
from urllib.parse import quote, urlsplit

from limno.errors import LimnoError
from limno.spec.destinations import DestinationSpec, NotifySettings, SmtpSettings
from limno.spec.messages import Message
from limno.spec.text import printable

TIMEOUT_SECONDS = 10  # for each step of a conversation with a service


class Undelivered(LimnoError):
    """A message was not accepted. The reason holds no secret."""

    def __init__(self, reason: str, *, is_final: bool = False, retry_after: float | None = None) -> None:
        super().__init__(reason)
        self.is_final = is_final  # the same request would be refused again
        self.retry_after = retry_after  # seconds, if the service said


@dataclass(frozen=True)
class Attempt:
    id: str  # the same at every try, so that a receiver can drop a repeat
    message: Message
    destination: DestinationSpec
    settings: NotifySettings = field(default_factory=NotifySettings)
    smtp: SmtpSettings = field(default_factory=SmtpSettings)

    @property
    def url(self) -> str:
        return self.settings.base_url.rstrip("/") + quote(self.message.link)

    @property
    def title(self) -> str:
        return printable(" ".join(self.message.title.split())) or "Limno"

    @property
    def fact_lines(self) -> str:
        return "\n".join(f"{name}: {value}" for name, value in self.message.facts.items())

    def quote(self, answer: str) -> str:
        """Return the start of a service's answer, without the secrets that it may echo."""
        to, url = self.destination, urlsplit(self.destination.url or "")
        secrets = [to.oauth_token, to.integration_key, to.password, self.smtp.password, url.password]
        secrets += [word for value in to.headers.values() for word in value.split()]
        secrets += [part for part in re.split("[/&=]", f"{url.path}/{url.query}") if len(part) >= 8]
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            answer = answer.replace(secret, "***")
        return printable(cut(" ".join(answer.split()), 200))


def cut(text: str, most: int) -> str:
    """Shorten text to `most` bytes of UTF-8, which is within a limit however the service counts."""
    encoded = text.encode(errors="replace")
    return encoded.decode() if len(encoded) <= most else encoded[: most - 3].decode(errors="ignore") + "…"
