"""Property-based tests: whatever comes in, the answer is right or a SynthZError."""

import contextlib
import io
import json
from pathlib import Path

import numpy as np
import pytest
from catalogue_helpers import ERRORS, MAGS, with_format
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from numpy.testing import assert_allclose, assert_array_equal

import synthz_stages as sz
from synthz_stages import SynthZError
from synthz_stages.core.catalog import Catalog, State
from synthz_stages.core.grid import RedshiftGrid
from synthz_stages.core.units import UNITS
from synthz_stages.io.catalog_reader import CatalogReader
from synthz_stages.io.columns import to_columns
from synthz_stages.io.formats.text_layout import is_row
from synthz_stages.io.formats.text_rows import maybe_no_row
from synthz_stages.io.survey_file import _BAND_KEYS, _CATALOG_KEYS, _SURVEY_KEYS, survey_from_tables
from synthz_stages.io.tables import open_table
from synthz_stages.kernels import Inputs, open_kernel
from synthz_stages.kernels.cpu import native_module
from synthz_stages.kernels.reference import ReferenceKernel
from synthz_stages.kernels.testing import random_network

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
quick = settings(
    max_examples=100, derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
WORDS = st.sampled_from(["mag", "nJy", "counts", "ivar", "g", "sdss2010-i", "", ".", "/", "a\0", "x" * 300])
SCALARS = st.one_of(WORDS, st.integers(), st.floats(), st.booleans())
VALUES = st.one_of(SCALARS, st.lists(SCALARS, max_size=2), st.fixed_dictionaries({"centre": SCALARS, "width": SCALARS}))


def changes(keys):
    return st.dictionaries(st.sampled_from(list(keys)), VALUES, max_size=1)


@settings(quick, max_examples=300)
@given(changes(_SURVEY_KEYS), changes(_CATALOG_KEYS), changes(_BAND_KEYS))
def test_a_survey_file_is_valid_or_refused(top, catalog, band):
    bands = {"g": {"filter": "sdss_g0"}, "r": {"filter": {"centre": 6200, "width": 1000}} | band}
    tables = {"reference_band": "g", "z_max": 2, "catalog": catalog, "bands": bands} | top
    with contextlib.suppress(SynthZError):
        survey = survey_from_tables(tables, folder=Path(), default_name="any")
        assert np.isfinite(survey.pivots_aa).all() and 0 < survey.z_max <= 20
        assert all(0 < survey.catalog.njy_per_unit(band) < np.inf for band in survey.bands)


@quick
@given(
    arrays(np.float64, (12, 3), elements=st.floats() | st.sampled_from([99, -99, 22.0, 0.1, -1])),
    st.sampled_from(UNITS),
    st.sampled_from(["sigma", "ivar"]),
)
def test_any_numbers_give_a_finite_pdf(model, values, unit, errors):
    survey = with_format(model.survey, unit=unit, errors=errors, id=None, limit_errors=(-1,))
    pdfs = sz.estimate(model, dict(zip(MAGS + ERRORS, values, strict=True)), survey=survey)
    assert_allclose(pdfs.objdata["pdfs"].sum(axis=1) * 0.01, 1, rtol=1e-4)
    assert_array_equal(np.isnan(pdfs.ancil["zmode"]), pdfs.ancil["flags"] & sz.Flag.NO_ESTIMATE > 0)


@quick
@given(
    arrays(np.float32, (2, 4, 6), elements=st.floats(2, 2.0**20, width=32)),
    arrays(np.int8, (4, 6), elements=st.sampled_from([State.MEASURED, State.NOT_OBSERVED])),
    st.sampled_from(UNITS),
    st.sampled_from(["sigma", "ivar"]),
    st.floats(-2, 2),
    st.randoms(use_true_random=False),
)
def test_columns_invert_in_any_order_and_case(model, values, state, unit, errors, offset, random):
    survey = with_format(
        model.survey, lambda band: {"ab_offset_mag": offset}, unit=unit, errors=errors, not_detected=()
    )
    flux, error = values[0], np.minimum(values[1], values[0])
    columns = list(to_columns(Catalog(flux_njy=flux, error_njy=error, state=state), survey).items())
    random.shuffle(columns)
    table = {random.choice([name, name.upper()]): column for name, column in columns}
    found, seen = next(CatalogReader(open_table(table), survey).chunks(9)), state == State.MEASURED
    assert_array_equal(found.state, state)
    assert_allclose([found.flux_njy[seen], found.error_njy[seen]], [flux[seen], error[seen]], rtol=1e-4)


@quick
@given(st.text('0123456789.,;\t "#\n-eé|', max_size=60))
def test_any_text_is_a_table_or_refused(tmp_path, text):
    (tmp_path / "a.txt").write_text(text, encoding="utf-8")
    with contextlib.suppress(SynthZError):
        table = open_table(tmp_path / "a.txt")
        assert all(len(column) == table.n_rows for column in table.head(table.names, 99).values())


@settings(quick, max_examples=300)
@given(st.text('1#a ,-"\t\n', min_size=1, max_size=12))
def test_a_block_taken_for_clean_holds_only_rows(text):
    assert maybe_no_row(set(), "id").search("\n" + text) or all(map(is_row, text.splitlines(keepends=True)))
    assert not maybe_no_row({"a|b (1)\n"}, "id").search("\n1,2\n  -3,4\na\n")
    assert maybe_no_row({"a|b (1)\n"}, "id").search("\n1,2\na|b (1)\n")


@pytest.mark.parametrize(("name", "value"), [("mag_range", 0), ("mag_range", [16, "mag"]), ("properties", "x")])
def test_a_field_of_the_wrong_type_is_refused(model_path, tmp_path, name, value):
    contents = dict(np.load(model_path))
    manifest = json.loads(contents["manifest"].tobytes())
    manifest["model"]["fields"][name] = value
    np.savez(tmp_path / "model.npz", **contents | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
    with pytest.raises(SynthZError, match=f"{name} is of the wrong type"):
        sz.load_model(tmp_path / "model.npz")


@settings(quick, max_examples=40)
@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255), st.booleans())
def test_a_damaged_model_is_refused_or_the_same(model, model_path, tmp_path, where, change, cut):
    data = bytearray(model_path.read_bytes())
    data[place := int(where * len(data))] ^= change
    (tmp_path / "model.npz").write_bytes(data[:place] if cut else data)
    with contextlib.suppress(SynthZError):
        assert sz.load_model(tmp_path / "model.npz").fingerprint == model.fingerprint and not cut


def _leaves(node):
    for key, item in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(item, dict | list) and key != "provenance":
            yield from _leaves(item)


@settings(quick, max_examples=60)
@given(st.integers(0, 10**6), VALUES | st.none())
def test_a_model_with_any_manifest_works_or_is_refused(model_path, dc2, tmp_path, index, value):
    contents = dict(np.load(model_path))
    manifest = json.loads(contents["manifest"].tobytes())
    leaves = list(_leaves(manifest))
    node, key = leaves[index % len(leaves)]
    node[key] = value
    np.savez(file := io.BytesIO(), **contents | {"manifest": np.frombuffer(json.dumps(manifest).encode(), np.uint8)})
    (tmp_path / "model.npz").write_bytes(file.getvalue())
    with contextlib.suppress(SynthZError):
        assert np.isfinite(sz.estimate(tmp_path / "model.npz", dc2[:3]).objdata["pdfs"]).all()


NETWORK = random_network(3, (9, 5), n_comp=2)
ARRAYS = arrays(
    st.sampled_from(["f4", "f8", ">f4", "i2"]),
    st.tuples(st.integers(0, 5), st.just(3)) | array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=4),
    elements=st.integers(-3, 3),
).flatmap(lambda array: st.sampled_from([array, np.asfortranarray(array), np.flip(array)]))


@quick
@given(ARRAYS, st.none() | ARRAYS, st.booleans(), st.integers(1, 3))
def test_the_kernel_matches_the_reference_or_refuses(centre, deviates, scaled, threads):
    inputs, grid = Inputs(centre, centre if scaled else None, deviates), RedshiftGrid(3.0, 31)
    try:
        expected = ReferenceKernel(NETWORK).binned(inputs, grid)
    except SynthZError:
        with pytest.raises(SynthZError):
            open_kernel(NETWORK, backend="cpu").binned(inputs, grid)
    else:
        found = open_kernel(NETWORK, backend="cpu", threads=threads).binned(inputs, grid)
        assert_allclose(found.extra, expected.extra, atol=1e-3)


@quick
@given(st.lists(ARRAYS, max_size=3), st.lists(ARRAYS, max_size=3), st.integers(-1, 3), st.integers(-1, 4))
def test_the_bindings_check_a_network_themselves(weights, biases, n_comp, n_asinh):
    """With at most five outputs there is room for one component, and the rest must be refused, not crash."""
    native = native_module()
    rest = {"activation": 0, "log_mean": True, "sigma_floor": 0.001, "instruction_set": native.instruction_sets()[0]}
    with contextlib.suppress(TypeError, ValueError):
        native.Engine(weights, biases, n_comp=n_comp, n_asinh=n_asinh, **rest)
        assert n_comp == 1 and [weight.shape[1:] for weight in weights] == [bias.shape for bias in biases]
