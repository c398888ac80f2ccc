"""Checking settings when they are saved, without computing anything."""

from limno.lake.source import Source
from limno.profiling.recipe import bind, bind_baseline
from limno.spec.profile import ProfileSpec


def check(spec: ProfileSpec, source: Source, baseline: Source | None) -> None:
    """Raise InvalidInput for settings that do not fit the real schemas."""
    recipe = bind(spec, source)
    if baseline:
        bind_baseline(recipe, baseline)
