import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from limno.stats import text
from limno.stats.comparison import Comparison
from limno.stats.distributions import Distributions, Layout
from limno.stats.observations import Observations

SIZE = 120_000  # past every threshold of the sort


def distributions_of(values, cells=None):
    cells = np.zeros(len(values), np.uint32) if cells is None else cells.astype(np.uint32)
    return Distributions.of(Observations.of(pa.chunked_array([values]), cells), Layout.flat(np.bincount(cells)))


@pytest.mark.parametrize(
    "draw",
    [
        lambda random: random.normal(size=SIZE),
        lambda random: random.integers(-(2**63), 2**63 - 1, SIZE, endpoint=True),
        lambda random: np.append(random.integers(0, 10**6, SIZE - 1), 2**62),
        lambda random: 1 << random.integers(0, 63, SIZE),
        lambda random: (1 << random.integers(0, 62, SIZE)) + random.integers(0, 50, SIZE),
        lambda random: random.integers(0, 2, SIZE) * 0.5,
        lambda random: np.arange(SIZE)[::-1] * 1.5,
        lambda random: np.where(random.random(SIZE) < 0.9, 7, random.integers(0, 30_000, SIZE)) * 1e-320,
        lambda random: random.integers(0, 25, SIZE // 25).repeat(25) + np.arange(SIZE // 25).repeat(25) * 2**30,
    ],
)
def test_each_group_has_its_sorted_distinct_values(draw):
    random = np.random.default_rng(0)
    values, cells = draw(random), random.integers(0, 3, SIZE)
    entries = distributions_of(values, cells).observations()
    for cell in range(3):
        expected, counts = np.unique(values[cells == cell], return_counts=True)
        keys = entries.keys[entries.cells == cell]
        assert np.array_equal(entries.encoding.numbers(keys) if values.dtype == float else keys, expected)
        assert np.array_equal(entries.weights[entries.cells == cell], counts)


@given(
    st.lists(
        st.lists(st.lists(st.sampled_from([b"\0", b"a", b"\xff", b"abcdefg"]), max_size=9).map(b"".join), max_size=60),
        min_size=1,
        max_size=3,
    )
)
def test_text_is_ranked_bytewise(lists):
    labels, ranks = text.rank([pa.array(own, pa.binary()) for own in lists])
    assert labels.to_pylist() == sorted({label for own in lists for label in own})
    assert [labels.take(own).to_pylist() for own in ranks] == lists


@given(
    st.integers(0, 10**6),
    st.sampled_from([1, 30, 3000, 20_000]),
    st.sampled_from([2, 500, 20_000]),
    st.sampled_from([1, 3, 9]),
)
def test_skipping_keys_changes_neither_distance(seed, size, other_size, digits):
    random = np.random.default_rng(seed)
    current = random.normal(random.choice([0, 0.02, 3]), random.choice([1, 1.1, 0.01]), size).round(digits)
    other = np.where(
        random.random(other_size) < random.choice([0, 0.3]), 0.5, random.normal(size=other_size).round(digits)
    )
    only = np.zeros(1, np.int64)
    (gap,), (area,) = Comparison(distributions_of(current), distributions_of(other), only, only).gap_and_area
    points = np.union1d(current, other)
    assert gap == pytest.approx(
        np.abs(stats.ecdf(current).cdf.evaluate(points) - stats.ecdf(other).cdf.evaluate(points)).max(), rel=1e-10
    )
    assert area == pytest.approx(stats.wasserstein_distance(current, other), rel=1e-9)
