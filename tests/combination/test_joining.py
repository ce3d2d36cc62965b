"""Members as users have them: in other orders, with gaps, and with rows that hold no PDF."""

import numpy as np
import pytest
import qp

import synthz_stages as sz

from .conftest import EDGES, Galaxies, density, gaussians, write


def assert_same(found, expected):
    assert np.array_equal(found.ancil["id"], expected.ancil["id"])
    np.testing.assert_allclose(density(found), density(expected), atol=1e-4)


def with_ancil(pdfs, **columns):
    pdfs.set_ancil({**pdfs.ancil, **columns})
    return pdfs


@pytest.mark.parametrize("chunk_size", [37, 5000])
def test_rows_are_joined_by_id_whatever_the_chunks(stack, new, stacked, tmp_path, chunk_size):
    shuffled = new[np.random.default_rng(0).permutation(new.ids.size)]
    paths = [write(new.sharp(), tmp_path / "a.hdf5"), write(shuffled.broad(), tmp_path / "b.hdf5")]
    sz.apply_stack_to_file(stack, paths, tmp_path / "pz.hdf5", chunk_size=chunk_size)
    assert_same(qp.read(str(tmp_path / "pz.hdf5")), stacked)


def test_fitting_joins_by_id_too(known, new, stacked):
    first, second = (known[np.random.default_rng(seed).permutation(known.ids.size)] for seed in (0, 1))
    stack = sz.fit_stack([first.sharp(), second.broad()], known.truth, trees=30)
    assert_same(sz.apply_stack(stack, new.members()), stacked)


def test_text_ids(stack, new, stacked):
    named = Galaxies(np.array([f"J{index}" for index in range(new.ids.size)]), new.redshift, new.noise)
    pdfs = sz.apply_stack(stack, [named.sharp(), named[::-1].broad()])
    assert np.array_equal(pdfs.ancil["id"], named.ids)
    np.testing.assert_allclose(density(pdfs), density(stacked), atol=1e-4)


def test_ids_that_a_member_lacks_are_refused_or_flagged(stack, new, stacked):
    members = [new[5:].sharp(), new[:-3].broad()]
    with pytest.raises(sz.SynthZError, match=f"member 1 lacks 5 ids .* such as {new.ids[0]}"):
        sz.apply_stack(stack, members)
    kept = sz.apply_stack(stack, members, unmatched="keep")
    assert np.array_equal(kept.ancil["id"], np.roll(new.ids, -5))
    assert np.flatnonzero(kept.ancil["flags"] & sz.Flag.MEMBER_MISSING).tolist() == list(range(492, 500))
    np.testing.assert_allclose(density(kept)[:492], density(stacked)[5:-3], atol=1e-4)
    np.testing.assert_allclose(kept.ancil["zstd"][-5:], 0.06, rtol=0.02)


def test_unrelated_and_repeated_ids_are_refused(stack, known, new):
    twice = new[np.r_[0, :499]]
    with pytest.raises(sz.SynthZError, match="No id is in both"):
        sz.apply_stack(stack, [new.sharp(), known.broad()])
    with pytest.raises(sz.SynthZError, match="appears 2 times"):
        sz.apply_stack(stack, twice.members())
    with pytest.raises(sz.SynthZError, match="appears 2 times"):
        sz.fit_stack(new.members(), twice.truth)


def test_members_without_ids_are_joined_by_position_only_on_request(stack, new, stacked):
    members = [new.sharp(), gaussians(new.biased + 0.06 * new.noise[1], 0.06)]
    with pytest.raises(sz.SynthZError, match="member 2 has no ids"):
        sz.apply_stack(stack, members)
    assert_same(sz.apply_stack(stack, members, join="position"), stacked)
    with pytest.raises(sz.SynthZError, match="same number of rows"):
        sz.apply_stack(stack, [members[0][:9], members[1]], join="position")


def test_a_join_by_position_is_refused_where_ids_contradict_it(stack, new, stacked):
    def joined(first, second):
        members = [with_ancil(new.sharp(), id=first), with_ancil(new.broad(), id=second)]
        return sz.apply_stack(stack, members, join="position")

    rows = np.arange(new.ids.size)
    for first, second in ((new.ids, new.ids[::-1]), (new.ids, new.ids + 10**6), (rows, rows[::-1])):
        with pytest.raises(sz.SynthZError, match=f"Row 0 has the id {first[0]} in member 1 and {second[0]} in"):
            joined(first, second)
    for harmless in (new.ids.astype(str), rows, rows + 1):
        assert_same(joined(new.ids, harmless), stacked)
    assert joined(rows, rows + 1).npdf == rows.size


def spoiled(pdfs, rows, value):
    values = density(pdfs).copy()
    values[rows] = value
    return qp.hist.create_ensemble(EDGES, values, norm=False, warn=False, ancil=pdfs.ancil)


def test_rows_without_a_pdf_are_flagged_and_spoil_no_other(stack, new, stacked):
    pdfs = sz.apply_stack(stack, [spoiled(new.sharp(), [0, 1], np.nan), spoiled(new.broad(), [1, 2], 0)])
    missing, failed = sz.Flag.MEMBER_MISSING, sz.Flag.NO_ESTIMATE
    assert (pdfs.ancil["flags"][:4] & (missing | failed)).tolist() == [missing, failed, missing, 0]
    assert np.isnan(pdfs.ancil["zmode"]).nonzero()[0].tolist() == [1]
    np.testing.assert_allclose(density(pdfs).mean(axis=1) * 2, 1, rtol=1e-5)
    np.testing.assert_allclose(density(pdfs)[3:], density(stacked)[3:], atol=1e-4)


def test_fitting_leaves_out_and_counts_what_it_cannot_use(known):
    truth = known.truth | {"z_spec": np.r_[np.nan, -99, 0, 7, known.redshift[4:]]}
    stack = sz.fit_stack([spoiled(known.sharp(), [10, 11], np.nan), known[:-5].broad()], truth, method="pool")
    assert list(stack.provenance["left_out"].values()) == [3, 5, 1, 2]
    with pytest.raises(sz.SynthZError, match="no usable PDF in member 2"):
        sz.fit_stack([known.sharp(), spoiled(known.broad(), slice(None), np.nan)], truth)


def test_one_row_and_none(stack, new, stacked, tmp_path):
    import h5py

    one = sz.apply_stack(stack, new[:1].members())
    np.testing.assert_allclose(density(one), density(stacked)[:1], atol=1e-4)
    paths = [write(pdfs, tmp_path / f"{index}.hdf5") for index, pdfs in enumerate(new.members())]
    for path in paths:
        with h5py.File(path, "a") as file:
            for name in ("data/pdfs", "ancil/id"):
                file[name] = file.pop(name)[:0]
    assert sz.apply_stack_to_file(stack, paths, tmp_path / "pz.hdf5")["rows"] == 0


def test_swapped_members_are_recognised_by_their_shapes(stack, new, stacked):
    with pytest.raises(sz.SynthZError, match=r"wrong order.* are member 2, member 1"):
        sz.apply_stack(stack, new.members()[::-1])
    assert_same(sz.apply_stack(stack, {"member 2": new.broad(), "member 1": new.sharp()}), stacked)
    with pytest.raises(sz.SynthZError, match="members are member 1, member 2"):
        sz.apply_stack(stack, {"a": new.broad(), "b": new.sharp()})


def test_swapped_members_are_put_right_by_their_forms(known, new):
    stack = sz.fit_stack([known.sharp(), known.broad("interp")], known.truth, trees=5)
    members = [new.sharp(), new[::-1].broad("interp")]
    assert_same(sz.apply_stack(stack, members[::-1]), sz.apply_stack(stack, members))


def test_members_that_look_alike_are_put_right_by_their_file_names(known, new, tmp_path, caplog):
    def alike(galaxies):
        return [gaussians(galaxies.redshift + s * galaxies.noise[0], 0.05, galaxies.ids) for s in (0.01, -0.1)]

    def files(galaxies, part):
        return [
            write(one, tmp_path / f"{code}_{part}.hdf5")
            for one, code in zip(alike(galaxies), ("bpz", "gpz"), strict=True)
        ]

    stack, paths = sz.fit_stack(files(known, "spec"), known.truth, trees=5), files(new, "wide")
    assert_same(sz.apply_stack(stack, paths[::-1]), sz.apply_stack(stack, paths))
    assert "Nothing tells" not in caplog.text
    sz.apply_stack(stack, [one[:3] for one in alike(new)])
    assert "Nothing tells bpz_spec from gpz_spec" in caplog.text


def test_another_parameterisation_or_a_fainter_sample_is_not_taken_for_a_swap(stack, new):
    fainter = [gaussians(new.redshift + 0.3, width, new.ids, "quant") for width in (0.07, 0.14)]
    assert sz.apply_stack(stack, fainter).npdf == new.ids.size


def test_the_wrong_number_of_members_or_one_given_twice(stack, new):
    with pytest.raises(sz.SynthZError, match="has 2 members"):
        sz.apply_stack(stack, [new.sharp()])
    with pytest.raises(sz.SynthZError, match="given twice"):
        sz.apply_stack(stack, [new.sharp()] * 2)


def test_galaxies_that_a_member_has_seen_are_refused(known):
    members = [known.sharp(), with_ancil(known[::-1].broad(), in_training=np.arange(known.ids.size) < 100)]
    with pytest.raises(sz.SynthZError, match="member 2 was trained or calibrated on 100 of these 1,200"):
        sz.fit_stack(members, known.truth)
    assert sz.fit_stack(members, known.truth, method="pool", in_training="drop").provenance["galaxies"] == 1100
    assert sz.fit_stack(members, known[:-100].truth, method="pool").provenance["galaxies"] == 1100


def test_a_stack_records_what_it_has_seen(stack, known, stacked):
    assert not stacked.ancil["in_training"].any()
    with pytest.raises(sz.SynthZError, match="on 50 of these 50"):
        sz.fit_stack([sz.apply_stack(stack, known[7:57].members())], known.truth)


def in_training(stack, members, **options):
    return sz.apply_stack(stack, members, **options).ancil["in_training"]


@pytest.mark.parametrize("form", ["compact", "quant"])
def test_a_stack_knows_its_galaxies_in_another_form(model, dc2, form):
    stack = sz.fit_stack([sz.estimate(model, dc2[:300])], dc2, method="pool")
    assert np.array_equal(in_training(stack, [sz.estimate(model, dc2[:600], pdf=form)]), np.arange(600) < 300)


@pytest.mark.parametrize("form", ["mixmod", "norm"])
def test_a_stack_knows_its_galaxies_whatever_their_ids_and_the_chunks(known, form):
    few = known[:200]
    stack = sz.fit_stack([few.sharp(form)], few.truth, method="pool")
    for galaxies in (few, Galaxies(few.ids + 10**5, few.redshift, few.noise)):
        assert in_training(stack, [galaxies.sharp(form)], chunk_size=7).all()


@pytest.mark.parametrize("width", [1e-4, 0.03])
def test_neither_coarse_pdfs_nor_reused_ids_make_a_galaxy_known(known, new, width):
    def coarse(galaxies):
        return [gaussians(np.round(galaxies.biased, 2) + 0.005, width, np.arange(galaxies.ids.size))]

    stack = sz.fit_stack(coarse(known[:400]), {"id": np.arange(400), "z_spec": known.redshift[:400]}, method="pool")
    assert in_training(stack, coarse(known[:400])).all()
    assert not in_training(stack, coarse(new)).any()


def test_a_members_flags_are_inherited_unless_they_describe_its_own_shape(new):
    few = new[abs(new.redshift - 0.7) < 0.2][:6]
    names = ("BAD_PHOTOMETRY", "MISSING_BANDS", "LOW_SIGNAL", "UNLIKE_TRAINING", "GRID_EDGE", "MULTI_PEAKED")
    flags = np.array([sz.Flag[name] for name in names])
    ours = with_ancil(few.sharp(), flags=flags, z68_lo=few.redshift, z95_hi=few.redshift)
    pooled = sz.fit_stack(new.members(), new.truth, method="best")
    assert sz.apply_stack(pooled, [ours, few.broad()]).ancil["flags"].tolist() == [*flags[:5], 0]
