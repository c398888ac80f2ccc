"""Distances between two distributions of numbers. Each kernel takes many pairs of groups."""

import math
from typing import NamedTuple

from limno.stats.kernels import Counts, Floats, Ints, at, kernel, step
from limno.stats.kernels.describing import BLOCK, slot_of_quantile, weighted_sums
from limno.stats.kernels.keys import distance, first_above

_LEAF = 32  # a piece with at most this many keys is merged key by key
_MOST_PROBES = 64
STACK = 2 * 160  # splits halve the larger side, so two sides of 2⁶³ keys stay under 160 levels


class Side(NamedTuple):
    """One side of every pair. `origins` and `partial_sums` are as `measure_moments` leaves them."""

    keys: Ints
    upto: Counts
    starts: Ints
    ends: Ints
    origins: Ints
    partial_sums: Floats


@step
def _area_below(side: Side, pair: int, slot: int, key: int, is_float: bool) -> float:
    """Return the integral of the side's count up to `key`, which lies between the keys before and at `slot`."""
    start, origin = side.starts[pair], side.origins[pair]
    block_start = slot // BLOCK * BLOCK
    total = side.partial_sums[slot // BLOCK] if block_start > start else 0.0
    total += weighted_sums(side.keys, side.upto, max(start, block_start), slot, origin, is_float, 1.0)[0]
    return distance(origin, key, is_float) * float(side.upto[slot - 1] - side.upto[start - 1]) - total


@step
def _walk(a: Side, b: Side, pair: int, is_float: bool, may_skip: bool, stack: Ints) -> tuple[float, float, float]:
    """Return the largest gap between the two CDFs, the area between them, and the size of what was subtracted for it.

    The range is split in halves. Where the CDFs cannot cross or beat the largest gap so far, a piece is skipped, and
    the area of a run of such pieces is a difference of integrals. Gaps are in units of 1 / (n × m).
    """
    i, j, a_end, b_end = a.starts[pair], b.starts[pair], a.ends[pair], b.ends[pair]
    n, m = float(a.upto[a_end - 1] - a.upto[i - 1]), float(b.upto[b_end - 1] - b.upto[j - 1])
    before = a.upto[i - 1] * m - b.upto[j - 1] * n
    largest = area = magnitude = 0.0
    probes = min(_MOST_PROBES, (a_end - i) // _LEAF)
    for probe in range(1, probes):
        slot = i + (a_end - i) * probe // probes
        largest = max(
            largest, abs(a.upto[slot] * m - b.upto[first_above(b.keys, j, b_end, a.keys[slot]) - 1] * n - before)
        )
    last = min(a.keys[i], b.keys[j])
    run_sign, run_start = 0, 0.0
    stack[0], stack[1], depth = a_end, b_end, 2
    while depth or run_sign:
        i_stop, j_stop = (stack[depth - 2], stack[depth - 1]) if depth else (i, j)
        least = a.upto[at(i - 1)] * m - b.upto[at(j_stop - 1)] * n - before
        most = a.upto[at(i_stop - 1)] * m - b.upto[at(j - 1)] * n - before
        sign = 0
        if may_skip and depth:
            sign = 1 if least >= 0 and most <= largest else -1 if most <= 0 and -least <= largest else 0
            if not sign and i_stop - i + j_stop - j > _LEAF:
                if i_stop - i >= j_stop - j:
                    stack[depth] = (i + i_stop) >> 1
                    stack[depth + 1] = first_above(b.keys, j, j_stop, a.keys[at(stack[depth] - 1)])
                else:
                    stack[depth + 1] = (j + j_stop) >> 1
                    stack[depth] = first_above(a.keys, i, i_stop, b.keys[at(stack[depth + 1] - 1)])
                depth += 2
                continue
        if sign != run_sign:
            below_a, below_b = _area_below(a, pair, i, last, is_float) * m, _area_below(b, pair, j, last, is_float) * n
            area += run_sign * (below_a - below_b - run_start)
            magnitude += abs(below_a) + abs(below_b)
            run_sign, run_start = sign, below_a - below_b
        if sign:
            last = max(last, a.keys[at(i_stop - 1)]) if i_stop > i else last
            last = max(last, b.keys[at(j_stop - 1)]) if j_stop > j else last
            i, j = i_stop, j_stop
        gap = abs(a.upto[at(i - 1)] * m - b.upto[at(j - 1)] * n - before)
        while i < i_stop or j < j_stop:
            a_key, b_key = a.keys[at(i)], b.keys[at(j)]  # one past a group is the next one's empty slot
            takes_a = (i < i_stop) & ((j == j_stop) | (a_key <= b_key))
            takes_b = (j < j_stop) & ((i == i_stop) | (b_key <= a_key))
            key = a_key if takes_a else b_key
            area += gap * distance(last, key, is_float) if gap else 0.0
            last, i, j = key, i + takes_a, j + takes_b
            gap = abs(a.upto[at(i - 1)] * m - b.upto[at(j - 1)] * n - before)
            largest = max(largest, gap)
        depth = max(0, depth - 2)
    return largest / (n * m), area / (n * m), magnitude / (n * m)


@kernel
def compare_cdfs(a: Side, b: Side, is_float: bool, may_skip: bool, stack: Ints, gaps: Floats, areas: Floats) -> None:
    """Measure the Kolmogorov-Smirnov statistic and the Wasserstein distance. Skipping needs finite values."""
    for pair in range(len(gaps)):
        gaps[pair] = areas[pair] = math.nan
        if a.starts[pair] == a.ends[pair] or b.starts[pair] == b.ends[pair]:
            continue
        skips = may_skip
        while True:
            gaps[pair], areas[pair], magnitude = _walk(a, b, pair, is_float, skips, stack)
            # A far outlier can make the subtractions lose over six of their sixteen digits: then visit every key.
            if not skips or magnitude <= areas[pair] * 1e7 < math.inf:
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


@kernel
def count_wins(side: Side, winners: Ints, losers: Ints, wins: Floats) -> None:
    """Count the pairs of rows in which the first group's value is the higher, a tie as a half."""
    for pair in range(len(wins)):
        j, j_end = side.starts[losers[pair]], side.ends[losers[pair]]
        doubled = 0.0
        for i in range(side.starts[winners[pair]], side.ends[winners[pair]]):
            while j < j_end and side.keys[at(j)] < side.keys[at(i)]:
                j += 1
            is_tied = j < j_end and side.keys[at(j)] == side.keys[at(i)]
            beaten = float(side.upto[at(j - 1)]) + float(side.upto[at(j - 1 + is_tied)])
            doubled += beaten * (side.upto[at(i)] - side.upto[at(i - 1)])
        wins[pair] = doubled / 2
