"""R-hat, ESS and MCSE against ArviZ."""

import numpy as np
import pytest
from arviz_stats.base import array_stats

from nmafit.engine.diagnostics import bulk_ess_and_rhat, mcse


@pytest.mark.parametrize(
    ("chains", "length", "correlation"), [(4, 1000, 0.0), (32, 301, 0.6), (8, 500, -0.3), (4, 3000, 0.95)]
)
def test_equal_to_arviz(chains, length, correlation):
    rng = np.random.default_rng(3)
    draws = rng.standard_t(5, (3, chains, length))
    for step in range(1, length):
        # Repeats, as rejections make.
        moved = draws[:, :, step] + correlation * draws[:, :, step - 1]
        draws[:, :, step] = np.where(rng.random((3, chains)) < 0.2, draws[:, :, step - 1], moved)
    axes = {"chain_axis": 1, "draw_axis": 2}
    ess, rhat = bulk_ess_and_rhat(draws)
    np.testing.assert_allclose(ess, array_stats.ess(draws, method="bulk", **axes), rtol=1e-6)
    np.testing.assert_allclose(rhat, array_stats.rhat(draws, **axes), rtol=1e-6)
    np.testing.assert_allclose(mcse(draws), array_stats.mcse(draws, method="mean", **axes), rtol=1e-6)


def test_rhat_sees_a_chain_that_differs_in_level_or_in_spread():
    draws = np.random.default_rng(1).standard_normal((2, 4, 1000))
    draws[0, 0] += 1
    draws[1, 0] *= 3
    assert (bulk_ess_and_rhat(draws)[1] > 1.05).all()
