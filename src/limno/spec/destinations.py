"""Where messages go, and the settings of the services that carry them."""

import re
from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from limno.errors import InvalidInput
from limno.spec.fields import THIS_MACHINE, Names, Template, Url, check_address
from limno.spec.messages import Message
from limno.spec.model import Model

DestinationType = Literal["email", "slack", "pagerduty", "teams", "webhook"]
NO_MAIL_SERVER = "No mail server is set. Set host under [smtp] in limno.toml, or LIMNO_SMTP_HOST."
MAX_RECIPIENTS = 100

FIELDS = {
    "email": ("addresses",),
    "slack": ("url", "oauth_token", "channel_id"),
    "pagerduty": ("integration_key",),
    "teams": ("url", "app_id", "auth_secret", "channel_url", "tenant_id"),
    "webhook": ("url", "username", "password", "headers", "body", "recoveries"),
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]{1,200}", re.ASCII)
_HEADER_VALUE = re.compile(r"[ -~]{1,8000}")


_Secret = Annotated[str | None, Field(max_length=8000, repr=False)]


class DestinationSpec(Model):
    type: DestinationType
    addresses: Names = ()
    url: Url | None = Field(None, repr=False)
    oauth_token: _Secret = None
    channel_id: _Secret = None
    integration_key: _Secret = None
    username: _Secret = None
    password: _Secret = None
    headers: dict[str, str] = Field(default_factory=dict, max_length=50, repr=False)
    body: Template | None = Field(None, repr=False)
    recoveries: bool = False  # whether a webhook with a body also gets the messages that are not triggers
    # Kept only so that Databricks clients read back what they wrote. Teams is reached through `url`.
    app_id: _Secret = None
    auth_secret: _Secret = None
    channel_url: _Secret = None
    tenant_id: _Secret = None

    @field_validator("addresses")
    @classmethod
    def _check_addresses(cls, addresses: tuple[str, ...]) -> tuple[str, ...]:
        if len(addresses) > MAX_RECIPIENTS:
            raise InvalidInput(f"A destination takes {MAX_RECIPIENTS} addresses. Use a mailing list.", "addresses")
        return tuple(check_address(address, "addresses") for address in dict.fromkeys(addresses))

    @model_validator(mode="after")
    def _check(self) -> Self:
        own = FIELDS[self.type]
        if name := next((name for name in self.given if name not in own), None):
            raise InvalidInput(f"A destination of type {self.type} takes no {name}. It takes {', '.join(own)}.", name)
        if not (getattr(self, own[0]) or (self.oauth_token and self.channel_id)):
            otherwise = ", or else oauth_token and channel_id" if self.type == "slack" else ""
            raise InvalidInput(f"A destination of type {self.type} needs its {own[0]}{otherwise}.", own[0])
        if self.integration_key and len(self.integration_key) != 32:
            raise InvalidInput("The integration key of PagerDuty's Events API v2 has 32 characters.", "integration_key")
        if self.oauth_token and not _HEADER_VALUE.fullmatch(self.oauth_token):
            raise InvalidInput("oauth_token must be ASCII text on one line.", "oauth_token")
        if not all(_HEADER_NAME.fullmatch(key) and _HEADER_VALUE.fullmatch(text) for key, text in self.headers.items()):
            raise InvalidInput("A header needs a name without spaces and a value, in ASCII on one line.", "headers")
        return self

    @property
    def given(self) -> list[str]:
        return [name for name, value in self if value and name != "type"]

    def takes(self, message: Message) -> bool:
        if message.pagers_only:
            return self.type == "pagerduty"
        # A body is there to start a job, which a recovery must not start again.
        return not self.body or self.recoveries or message.event in ("trigger", "test")


class NotifySettings(Model):
    """The `[notify]` section."""

    base_url: Url = "http://127.0.0.1:8765"  # where people reach the web UI; see workspace.links
    pagerduty_url: Url = "https://events.pagerduty.com/v2/enqueue"
    slack_url: Url = "https://slack.com/api/chat.postMessage"  # for destinations with a token


class SmtpSettings(Model):
    """The `[smtp]` section."""

    host: str | None = None
    port: int = Field(587, ge=1, le=65_535)
    security: Literal["starttls", "tls", "none"] | None = None
    username: str | None = None
    password: str = Field("", repr=False)
    sender: str = "limno@localhost"

    @property
    def encryption(self) -> str:
        """Unless told otherwise, mail leaves this machine encrypted or not at all."""
        return self.security or ("tls" if self.port == 465 else "none" if self.host in THIS_MACHINE else "starttls")
