"""When something runs by itself."""

from datetime import datetime
from typing import Any, Self

from pydantic import model_validator

from limno.spec.cron import Cron
from limno.spec.model import Model


class Schedule(Model):
    """A Quartz cron expression in a time zone. The expression alone stands for one in UTC."""

    cron: str
    timezone: str = "UTC"
    paused: bool = False

    @model_validator(mode="before")
    @classmethod
    def _from_text(cls, values: Any) -> Any:
        return {"cron": values} if isinstance(values, str) else values

    @model_validator(mode="after")
    def _check_cron(self) -> Self:
        Cron(self.cron, self.timezone)
        return self

    def next_fire(self, after: datetime) -> datetime | None:
        """Return the first firing later than `after`, or None if paused or over."""
        return None if self.paused else Cron(self.cron, self.timezone).next_fire(after)
