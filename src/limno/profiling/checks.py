"""Checking settings when they are saved, without computing anything."""

from limno.lake.source import Source
from limno.profiling.labels import bind_labelled
from limno.profiling.recipe import bind_baseline
from limno.spec.profile import ProfileSpec


def check(spec: ProfileSpec, source: Source, baseline: Source | None, labels: Source | None = None) -> None:
    """Raise InvalidInput for settings that do not fit the real schemas."""
    recipe = bind_labelled(spec, source, labels)[0]
    if baseline:
        bind_baseline(recipe, baseline)
