"""Differences between the profile metrics of pairs of groups."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from limno.stats.kernels import Floats, Ints
from limno.stats.metrics import Values


@dataclass(frozen=True)
class Change:
    """Group `groups[i]` of `current` beside group `other_groups[i]` of `other`."""

    current: Mapping[str, Values]
    other: Mapping[str, Values]
    groups: Ints
    other_groups: Ints

    def delta(self, metric: str) -> Floats | None:
        if metric not in self.other:
            return None
        ours, theirs = np.asarray(self.current[metric]), np.asarray(self.other[metric])
        with np.errstate(over="ignore"):  # means near the largest double can be infinitely far apart
            difference: Floats = ours[self.groups] - theirs[self.other_groups]
        return difference

    def added_and_missing(self, metric: str) -> Floats:
        """Count the names that only one side lists, without regard to case."""
        sides = self.current[metric].take(self.groups), self.other[metric].take(self.other_groups)
        names = pc.utf8_lower(pa.chunked_array([side.flatten() for side in sides])).combine_chunks().dictionary_encode()
        codes = np.split(names.indices.to_numpy(), [len(sides[0].flatten())])
        current, other = listed = np.zeros((2, len(self.groups), len(names.dictionary)), np.bool_)
        for side, own_codes, marks in zip(sides, codes, listed, strict=True):
            marks[side.value_parent_indices().to_numpy(), own_codes] = True
        return np.array([(current & ~other).sum(axis=1), (other & ~current).sum(axis=1)], np.float64)
