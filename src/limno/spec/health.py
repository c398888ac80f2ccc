"""How a table's health is judged, where its history alone should not decide."""

import re
from datetime import time, timedelta
from typing import Literal, Self

from pydantic import Field, field_validator, model_validator

from limno.errors import InvalidInput, LimitExceeded
from limno.spec.durations import parse_duration, split_duration
from limno.spec.fields import Names
from limno.spec.model import Model
from limno.spec.zones import zone_named

Sensitivity = Literal["low", "medium", "high"]
Status = Literal["Healthy", "Unhealthy", "Unknown"]

MAX_SEGMENT_COLUMNS = 3
MAX_SEGMENTS = 1000


class HealthOptions(Model):
    exclude: bool = False
    sensitivity: Sensitivity = "medium"
    surges: bool = False  # too many rows are unhealthy too
    deadline: str | None = None  # the longest silence, as "90m", or the time of day by which to commit, as "07:00"
    time: str | None = None  # count each row on the day that this column gives, not on the day of its commit
    segments: Names = ()  # also judge the rows of each value of these columns
    timezone: str = "UTC"

    @field_validator("deadline", mode="before")
    @classmethod
    def _refuse_numbers(cls, deadline: object) -> object:
        if isinstance(deadline, int):  # YAML also reads 17:30 as a number
            raise InvalidInput(
                'Give the deadline a unit, as in 90m, or quote a time of day, as in "17:30".', "deadline"
            )
        return deadline

    @model_validator(mode="after")
    def _check(self) -> Self:
        zone_named(self.timezone)
        if self.deadline is not None:
            parse_deadline(self.deadline)
        if len(self.segments) > MAX_SEGMENT_COLUMNS:
            raise LimitExceeded(
                f"A table takes at most {MAX_SEGMENT_COLUMNS} segment columns. Remove some.", "segments"
            )
        return self


class SchemaHealth(Model):
    tables: dict[str, HealthOptions] = Field(default_factory=dict)  # by the last part of their names


def parse_deadline(text: str) -> time | timedelta:
    if clock := re.fullmatch(r"\s*([01]?[0-9]|2[0-3]):([0-5][0-9])\s*", text):
        return time(int(clock[1]), int(clock[2]))
    if split_duration(text) and (silence := parse_duration(text, "deadline")):
        return silence
    raise InvalidInput(
        f"{text!r} is not a deadline. Write the longest silence, like 90m, or a time of day, like 07:00.", "deadline"
    )
