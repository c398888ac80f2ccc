"""Distances between two distributions of numbers. Each kernel takes many pairs of groups."""

import math
from typing import NamedTuple

from limno.stats.kernels import Counts, Floats, Ints, at, signed
from limno.stats.kernels.compiling import kernel, prefetch, step
from limno.stats.kernels.describing import BLOCK, slot_of_quantile, weighted_sums
from limno.stats.kernels.keys import MAGNITUDE, distance, first_above

_SHORTEST_SKIP = 24  # keys; fewer are quicker to merge
_MERGED_AT_ONCE = 32
_MOST_PROBES = 64  # for a first bound on the largest gap


class Side(NamedTuple):
    """One side of every pair. The last three are as `measure_moments` leaves them."""

    keys: Ints
    upto: Counts
    starts: Ints
    ends: Ints
    origins: Ints
    first_sums: Ints
    partial_sums: Floats


@step
def _area_below(side: Side, pair: int, slot: int, key: int, is_float: bool) -> float:
    """Return the integral of the side's count up to `key`, which lies between the keys before and at `slot`."""
    start, origin = side.starts[pair], side.origins[pair]
    blocks = (slot - start) // BLOCK
    total: float = side.partial_sums[side.first_sums[pair] + blocks]
    total += weighted_sums(side.keys, side.upto, start + blocks * BLOCK, slot, origin, is_float, 1.0)[0]
    return distance(origin, key, is_float) * float(side.upto[slot - 1] - side.upto[start - 1]) - total


@step
def _reach(upto: Counts, slot: int, end: int, rows: float, keys_per_row: float) -> int:
    """Return a slot about as far on as can be, with at most `rows` rows from `slot` up to it."""
    stride = min(signed(rows * keys_per_row), end - slot)
    while stride and upto[at(slot + stride - 1)] - upto[at(slot - 1)] > rows:
        stride >>= 1
    return int(slot + stride)


@step
def _prefetch_around(side: Side, slot: int) -> None:
    """Skips wait mostly for memory, and the next one is likely to be as long as this one."""
    for offset in range(-16, 17, 8):
        prefetch(side.keys, slot + offset)
    for offset in range(-16, 17, 16):
        prefetch(side.upto, slot + offset)


@step
def _key_at(keys: Ints, slot: int, end: int) -> int:
    return int(keys[at(slot)]) if slot < end else MAGNITUDE


@step
def _pass_keys_below(keys: Ints, slot: int, guess: int, end: int, limit: int) -> int:
    if guess < end and keys[at(guess)] < limit:
        slot, guess = guess, end
    if guess == slot or keys[at(guess - 1)] < limit:
        return guess
    return first_above(keys, slot, guess, limit - 1) if keys[at(slot)] < limit else slot


@step
def _walk(a: Side, b: Side, pair: int, is_float: bool, may_skip: bool) -> tuple[float, float, float]:
    """Return the largest gap between the two CDFs, the area between them, and the size of what was subtracted for it.

    From any point, the leading CDF cannot beat the largest gap, nor the trailing one cross it, until it has risen by
    a known amount: so the keys up to there are skipped, and the area of a run of skips is a difference of integrals.
    Only near a crossing or the largest gap are keys merged one by one. Gaps are in units of 1 / (n × m).
    """
    i, j, a_end, b_end = a.starts[pair], b.starts[pair], a.ends[pair], b.ends[pair]
    n, m = float(a.upto[a_end - 1] - a.upto[i - 1]), float(b.upto[b_end - 1] - b.upto[j - 1])
    before = a.upto[i - 1] * m - b.upto[j - 1] * n
    largest = area = subtracted = gap = run_start = 0.0
    probes = min(_MOST_PROBES, (a_end - i) // _SHORTEST_SKIP)
    for probe in range(1, probes):
        slot = i + (a_end - i) * probe // probes
        beside = first_above(b.keys, j, b_end, a.keys[slot]) - 1
        largest = max(largest, abs(a.upto[slot] * m - b.upto[beside] * n - before))
    a_density, b_density, per_n, per_m = (a_end - i) / n, (b_end - j) / m, 1 / n, 1 / m
    a_step, b_step = m / a_density, n / b_density  # how far an average key moves the gap
    least_room = _SHORTEST_SKIP / (1 / a_step + 1 / b_step) if may_skip else math.inf
    last, run_sign = min(a.keys[i], b.keys[j]), 0
    while i < a_end or j < b_end or run_sign:
        sign, i_next, j_next = 1 if gap > 0 else -1, i, j
        if min(largest - abs(gap) + max(a_step, b_step), abs(gap) + (b_step if gap > 0 else a_step)) >= least_room:
            room = min(largest - abs(gap), abs(gap))
            i_next = _reach(a.upto, i, a_end, room * per_m, a_density)
            j_next = _reach(b.upto, j, b_end, room * per_n, b_density)
            _prefetch_around(a, 2 * i_next - i)
            _prefetch_around(b, 2 * j_next - j)
            a_limit, b_limit = _key_at(a.keys, i_next, a_end), _key_at(b.keys, j_next, b_end)
            # While the leader alone moves, the gap only grows, so it is enough to see where that ends.
            a_limit = max(a_limit, _key_at(b.keys, j, b_end)) if gap > 0 else a_limit
            b_limit = b_limit if gap > 0 else max(b_limit, _key_at(a.keys, i, a_end))
            i_next = _pass_keys_below(a.keys, i, i_next, a_end, min(a_limit, b_limit))
            j_next = _pass_keys_below(b.keys, j, j_next, b_end, min(a_limit, b_limit))
        sign = sign if i_next + j_next > i + j else 0
        if sign != run_sign:
            below_a, below_b = _area_below(a, pair, i, last, is_float) * m, _area_below(b, pair, j, last, is_float) * n
            area += run_sign * (below_a - below_b - run_start)
            subtracted += below_a**2 + below_b**2
            run_sign, run_start = sign, below_a - below_b
        if sign:
            last = max(a.keys[at(i_next - 1)] if i_next > i else last, b.keys[at(j_next - 1)] if j_next > j else last)
            i, j = i_next, j_next
            gap = a.upto[at(i - 1)] * m - b.upto[at(j - 1)] * n - before
            largest = max(largest, abs(gap))
            continue
        for _ in range(min(_MERGED_AT_ONCE, max(a_end - i, b_end - j))):
            a_key, b_key = _key_at(a.keys, i, a_end), _key_at(b.keys, j, b_end)
            key = min(a_key, b_key)
            area += abs(gap) * distance(last, key, is_float) if gap else 0.0
            last, i, j = key, i + ((a_key <= b_key) & (i < a_end)), j + ((b_key <= a_key) & (j < b_end))
            gap = a.upto[at(i - 1)] * m - b.upto[at(j - 1)] * n - before
            largest = max(largest, abs(gap))
    return largest / (n * m), area / (n * m), math.sqrt(subtracted) / (n * m)


@kernel
def compare_cdfs(a: Side, b: Side, is_float: bool, may_skip: bool, gaps: Floats, areas: Floats) -> None:
    """Measure the Kolmogorov-Smirnov statistic and the Wasserstein distance. Skipping needs finite values."""
    for pair in range(len(gaps)):
        gaps[pair] = areas[pair] = math.nan
        if a.starts[pair] == a.ends[pair] or b.starts[pair] == b.ends[pair]:
            continue
        skips = may_skip
        while True:
            gaps[pair], areas[pair], magnitude = _walk(a, b, pair, is_float, skips)
            # A far outlier can make the subtractions lose over six of their sixteen digits: then visit every key.
            if not skips or magnitude <= areas[pair] * 1e6 < math.inf:
                break
            skips = not skips


@step
def _psi_term(count: float, other_count: float, n: float, m: float) -> float:
    if count == 0 and other_count == 0:
        return 0.0
    share = count / n if count else min(0.5 / n, other_count / m)
    other_share = other_count / m if other_count else min(0.5 / m, share)
    return (share - other_share) * math.log(share / other_share)


@kernel
def compare_deciles(a: Side, b: Side, indices: Floats) -> None:
    """Measure the population stability index over bins cut at the deciles of `b`."""
    for pair in range(len(indices)):
        a_start, a_end, b_start, b_end = a.starts[pair], a.ends[pair], b.starts[pair], b.ends[pair]
        indices[pair] = math.nan
        if a_start == a_end or b_start == b_end:
            continue
        n, m = float(a.upto[a_end - 1]), float(b.upto[b_end - 1])
        index = a_seen = b_seen = 0.0
        permille = 100
        while permille < 1000:
            edge = slot_of_quantile(b.upto, b_start, b_end, permille)
            shared = 0
            while permille < 1000 and permille * m <= b.upto[edge] * 1000.0:
                permille, shared = permille + 100, shared + 1
            above = first_above(a.keys, a_start, a_end, b.keys[edge])
            if shared > 1:
                below = above - (above > a_start and a.keys[above - 1] == b.keys[edge])
                index += _psi_term(a.upto[below - 1] - a_seen, b.upto[edge - 1] - b_seen, n, m)
                a_seen, b_seen = float(a.upto[below - 1]), float(b.upto[edge - 1])
            index += _psi_term(a.upto[above - 1] - a_seen, b.upto[edge] - b_seen, n, m)
            a_seen, b_seen = float(a.upto[above - 1]), float(b.upto[edge])
        indices[pair] = index + _psi_term(n - a_seen, m - b_seen, n, m)
