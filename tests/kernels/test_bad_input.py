"""Bad values spoil their own row and no other; bad shapes are refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from synthz_stages.core.errors import SynthZError
from synthz_stages.kernels import Inputs, open_kernel
from synthz_stages.kernels.reference import ReferenceKernel
from synthz_stages.kernels.testing import random_inputs

from .parity import GRID, NETWORKS, all_results, assert_identical, assert_matches_reference, redshifts_for

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("n_draw", [0, 3])
@pytest.mark.parametrize("name", ["default", "marginalised", "many inputs", "wide"])
def test_a_row_that_is_not_finite_is_flat_and_spoils_no_other(open_backend, name, n_draw):
    network = NETWORKS[name]
    kernel, clean = open_backend(network), random_inputs(9, network.n_in, n_draw)
    centre, bad, good = clean.centre.astype(np.float64), np.arange(0, 8, 2), np.array([1, 3, 5, 7, 8])
    centre[bad, [0, -1, 2, 1]] = np.nan, np.inf, -np.inf, 1e300
    inputs, redshift = Inputs(centre, clean.scale, clean.deviates), redshifts_for(clean)

    found = all_results(kernel, inputs, redshift)
    assert_identical(all_results(kernel, clean[good], redshift[good]), found, good)
    assert_allclose(found.pop("density")[bad], 1 / GRID.z_max, rtol=1e-6)
    assert all(np.isnan(values[bad]).all() for values in found.values())
    assert_matches_reference(kernel, network, inputs)


@pytest.mark.parametrize("bad_draw", [0, 40, 69])
def test_one_bad_draw_spoils_the_average(open_backend, bad_draw):
    network = NETWORKS["marginalised"]
    kernel, inputs = open_backend(network), random_inputs(2, network.n_in, 70)
    inputs.scale[0], inputs.deviates[bad_draw] = 1e30, 1e30
    assert_array_equal(np.isnan(kernel.log_density(inputs, np.ones(2))), [True, False])
    assert_array_equal(np.isnan(kernel.binned(inputs, GRID).summaries["zmean"]), [True, False])


def test_the_density_goes_into_an_array_that_fits_and_no_other(open_backend):
    network = NETWORKS["marginalised"]
    kernel, inputs = open_backend(network), random_inputs(3, network.n_in)
    room = np.full((6, GRID.n_bin), -1, dtype=np.float32)
    kernel.binned(inputs, GRID, out=room[1:4])
    assert_array_equal(room[1:4], kernel.binned(inputs, GRID).density)
    assert (room[[0, 4, 5]] == -1).all()
    for unfit in (room, room[::2], room[:3].astype(float), room[:3, 1:].copy()):
        with pytest.raises(SynthZError, match="C-contiguous float32"):
            kernel.binned(inputs, GRID, out=unfit)


def test_a_redshift_that_is_not_finite_gives_nan(open_backend):
    network = NETWORKS["marginalised"]
    for kernel in (open_backend(network), ReferenceKernel(network)):
        found = kernel.log_density(random_inputs(4, network.n_in), np.array([np.nan, np.inf, -np.inf, -1]))
        assert_array_equal(np.isnan(found), [True, True, True, False])


@pytest.mark.parametrize("name", ["default", "many components", "identity"])
def test_any_bits_at_all_give_a_normalised_pdf(open_backend, name):
    network, rng = NETWORKS[name], np.random.default_rng(1)
    kernel, ordinary = open_backend(network), random_inputs(400, network.n_in).centre
    kernel.binned(Inputs(ordinary[:1]), GRID)  # the GPU's self-check needs rows whose answer is well defined
    wild = rng.integers(0, 2**32, ordinary.shape, dtype=np.uint32).view(np.float32)
    density = kernel.binned(Inputs(np.where(rng.random(wild.shape) < 1 / network.n_in, wild, ordinary)), GRID).density
    assert (density >= 0).all()
    assert_allclose(density.sum(axis=1) * GRID.width, 1, atol=1e-4)


def test_any_dtype_and_layout_gives_the_same_result_and_is_left_unchanged(open_backend):
    network = NETWORKS["marginalised"]
    kernel, inputs = open_backend(network), random_inputs(6, network.n_in, 4)
    awkward = Inputs(
        np.asfortranarray(inputs.centre, dtype=np.float64),
        np.repeat(inputs.scale, 2, axis=0)[::2],
        inputs.deviates.astype(">f4"),
    )
    for array in (*vars(inputs).values(), *vars(awkward).values()):
        array.flags.writeable = False
    assert_identical(all_results(kernel, awkward, [1] * 6), all_results(kernel, inputs, np.ones(6)))
    assert_identical(vars(inputs), vars(random_inputs(6, network.n_in, 4)))


@pytest.mark.parametrize("n_draw", [0, 3])
@pytest.mark.parametrize(
    "laid_out",
    [
        np.asfortranarray,
        lambda array: np.asfortranarray(np.vstack([array, array]))[: len(array)],
        lambda array: array[::-1, ::-1].copy(order="F")[::-1, ::-1],
        lambda array: np.rec.fromarrays([np.zeros(array.shape, "i1"), array]).f1,
    ],
    ids=["by column", "part of longer columns", "backwards", "unaligned"],
)
def test_the_order_in_memory_changes_no_bit(open_backend, laid_out, n_draw):
    network = NETWORKS["default"]
    kernel, inputs = open_backend(network), random_inputs(101, network.n_in, n_draw)
    other = Inputs(*(laid_out(array) for array in vars(inputs).values() if array is not None))
    redshift = redshifts_for(inputs)
    assert_identical(all_results(kernel, other, redshift), all_results(kernel, inputs, redshift))


@pytest.mark.parametrize(
    ("shapes", "message"),
    [
        ([(4, 6)], r"shape \(4, 6\); this network needs \(n_obj, 5\)"),
        ([(5,)], r"shape \(5,\)"),
        ([(4, 5), None, (2, 5)], "no scale"),
        ([(4, 5), (3, 5), (2, 5)], r"scale has shape \(3, 5\)"),
        ([(4, 5), (4, 5), (2, 4)], r"deviates have shape \(2, 4\)"),
        ([(4, 5), (4, 5), (0, 5)], r"deviates have shape \(0, 5\)"),
        ([(3, 5)], r"redshifts have shape \(4,\)"),
    ],
)
def test_a_wrong_shape_is_named(shapes, message):
    inputs = Inputs(*(shape and np.zeros(shape) for shape in shapes))
    with pytest.raises(SynthZError, match=message):
        open_kernel(NETWORKS["marginalised"]).log_density(inputs, np.zeros(4))
