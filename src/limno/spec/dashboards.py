"""How a dashboard has been customised."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import Field, StringConstraints

from limno.spec.model import Model

ChartKind = Literal["line", "bar", "table"]
ChartKeys = Annotated[Sequence[Annotated[str, Field(max_length=10_000)]], Field(max_length=2000)]


class QueryChart(Model):
    """The first column of the query's result goes along the bottom, and each numeric column is a series."""

    title: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200)]
    query: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=100_000)]
    kind: ChartKind = "line"


class Layout(Model):
    version: Literal[1] = 1
    order: ChartKeys = ()  # charts that are not named follow, in their usual order
    hidden: ChartKeys = ()
    charts: dict[str, QueryChart] = Field(default_factory=dict)  # by key
