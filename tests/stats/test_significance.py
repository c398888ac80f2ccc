import numpy as np
import pytest
from scipy import stats

from limno.stats.significance import ks_pvalue
from tests import oracle


@pytest.mark.parametrize(
    ("n", "m", "statistic", "printed"),
    [
        (1192, 1344, 0.062, 0.014853915612309707),
        (941, 1192, 0.038, 0.4228041687817168),
        (523, 941, 0.049, 0.3829208808885818),
    ],
)
def test_the_p_values_that_databricks_printed(n, m, statistic, printed):
    assert ks_pvalue(np.array([statistic]), np.array([n]), np.array([m]))[0] == pytest.approx(printed, abs=0.0002)


@pytest.mark.parametrize("size", [*range(5, 24), 30, 50, 99, 100, 149, 150, 151, 400, 5000, 100_000])
def test_the_p_value_is_within_its_stated_bounds(size):
    statistics = np.minimum(np.linspace(0, 2.6, 53) / size**0.5, 1)
    sizes = np.full(len(statistics), 2 * size)
    assert ks_pvalue(statistics, sizes, sizes).tolist() == [
        oracle.ks_pvalue(value, 2 * size, 2 * size) for value in statistics
    ]


def test_effective_rows_are_rounded_half_to_even():
    four_and_a_half, five_and_a_half = ks_pvalue(np.full(2, 0.7), np.array([9, 11]), np.array([9, 11]))
    assert np.isnan(four_and_a_half)
    assert five_and_a_half == pytest.approx(stats.kstwo.sf(0.7, 6))
