"""Histograms in other forms, against their exact CDFs."""

import numpy as np
import pytest

from synthz_stages.core.grid import RedshiftGrid
from synthz_stages.kernels.resampling import as_log_levels, at_points, between, quantiles, summaries
from synthz_stages.kernels.summaries import summarise


def cell_means(density, n_point):
    n_bin = density.shape[1]
    edges = (np.arange(n_point + 1) - 0.5).clip(0, n_point - 1) * n_bin / (n_point - 1)
    cdfs = np.pad(density.cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
    return np.array([np.diff(np.interp(edges, np.arange(n_bin + 1), cdf)) / np.diff(edges) for cdf in cdfs])


@pytest.mark.parametrize(
    ("n_obj", "n_bin", "n_point"), [(1, 1, 2), (17, 300, 168), (33, 7, 168), (5, 2001, 19), (16, 32, 33)]
)
def test_points_are_the_means_of_their_cells(n_obj, n_bin, n_point, instruction_set):
    density = (10 ** np.random.default_rng(n_bin).uniform(-8, 1, (n_obj, n_bin))).astype(np.float32)
    expected = cell_means(density, n_point)
    np.testing.assert_allclose(at_points(density, n_point, instruction_set), expected, rtol=2e-5)
    levels, peak = as_log_levels(density, n_point, 1e-6, instruction_set)
    np.testing.assert_allclose(peak, expected.max(axis=1, keepdims=True), rtol=2e-5)
    assert abs(levels - 255 * (1 + np.log10(expected / peak).clip(-6) / 6)).max() < 0.501
    np.testing.assert_array_equal(as_log_levels(density[-1:], n_point, 1e-6, instruction_set)[0], levels[-1:])


@pytest.mark.parametrize("n_bin", [1, 7, 2001])
def test_quantiles_invert_the_cdf(n_bin):
    density = (10 ** np.random.default_rng(n_bin).uniform(-8, 1, (5, n_bin))).astype(np.float32)
    density[:, 2::3] = 0
    density[:3] *= np.float32([[np.nan], [0], [7]])  # two bad rows, and one that is not normalised
    levels = np.array([1e-5, 0.02, 0.5, 0.7, 1 - 1e-5])
    for row, found in zip(density[2:], quantiles(density, levels, 0.25)[2:], strict=True):
        cdf = np.r_[0, row.cumsum(dtype=float)]
        np.testing.assert_allclose(found, np.interp(levels * cdf[-1], cdf, 0.25 * np.arange(n_bin + 1)), rtol=1e-6)


@pytest.mark.parametrize("n_bin", [1, 7, 2001])
def test_other_bins_get_the_differences_of_the_cdf(n_bin):
    rng = np.random.default_rng(n_bin)
    mass = (10 ** rng.uniform(-8, 0, (5, n_bin))).astype(np.float32)
    positions = np.sort(rng.uniform(-0.2 * n_bin, 1.2 * n_bin, (5, 40))).astype(np.float32)
    cdfs = np.pad(mass.cumsum(axis=1, dtype=float), ((0, 0), (1, 0)))
    expected = [np.diff(np.interp(at, np.arange(n_bin + 1), cdf)) for at, cdf in zip(positions, cdfs, strict=True)]
    np.testing.assert_allclose(between(mass, positions), expected, rtol=1e-4, atol=1e-13)
    np.testing.assert_array_equal(between(mass, positions[0]), between(mass, positions[[0] * 5]))


def test_positions_that_are_not_finite_stay_on_the_grid():
    assert between(np.ones((1, 4)), np.array([np.nan, 1, np.inf, -np.inf])).tolist() == [[1, 3, 0]]
    with pytest.raises(ValueError, match="positions has the wrong shape"):
        between(np.ones((2, 4)), np.ones((1, 3)))


@pytest.mark.parametrize(("n_obj", "n_bin"), [(0, 3), (1, 3), (17, 300), (33, 2001)])
def test_summaries_are_the_reference_s(n_obj, n_bin, instruction_set):
    mass, grid = np.random.default_rng(n_bin).dirichlet(np.full(n_bin, 0.3), n_obj), RedshiftGrid(3.0, n_bin)
    found = summaries(mass, grid.width, instruction_set)
    for name, expected in summarise(mass, grid).items():
        np.testing.assert_allclose(found[name], expected, atol=2e-4, err_msg=name)


def test_bad_rows_spoil_no_others_and_bad_sizes_are_refused(instruction_set):
    density = np.ones((4, 30), dtype=np.float32) * np.float32([[np.nan], [0], [np.inf], [2]])
    levels, peak = as_log_levels(density, 10, 1e-6, instruction_set)
    assert not levels[:3].any() and (levels[3] == 255).all() and peak[3] == pytest.approx(2)
    assert at_points(density[:0], 10, instruction_set).shape == (0, 10)
    for arguments in ((density, 1, 1e-6), (density[:, :0], 10, 1e-6), (density, 10, 1.0)):
        with pytest.raises(ValueError):
            as_log_levels(*arguments, instruction_set)
