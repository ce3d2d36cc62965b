"""Threads are used, and change no result."""

import threading

import joblib
import numpy as np
import pytest
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info, threadpool_limits

import synthz_stages as sz
from synthz_stages.api import combine_job
from synthz_stages.combination.stack import Stack

from .conftest import density, write


@pytest.fixture
def callers(monkeypatch):
    """Watches a method, and gives the set of threads that have called it."""

    def watch(owner, name):
        found, method = set(), getattr(owner, name)

        def watched(*arguments, **keywords):
            found.add(threading.get_ident())
            return method(*arguments, **keywords)

        monkeypatch.setattr(owner, name, watched)
        return found

    return watch


@pytest.mark.parametrize("threads", [1, 3])
def test_a_stack_is_the_same_on_any_threads(known, stack, callers, threads):
    growers = callers(DecisionTreeRegressor, "fit")
    assert sz.fit_stack(known.members(), known.truth, trees=30, threads=threads).fingerprint == stack.fingerprint
    assert (growers == {threading.get_ident()}) == (threads == 1)


def test_applying_gives_the_same_rows_in_the_same_order(stack, new, callers, tmp_path):
    members = [write(new.sharp(), tmp_path / "a.hdf5"), write(new[::-1].broad(), tmp_path / "b.hdf5")]
    workers = callers(Stack, "__call__")
    alone = sz.apply_stack(stack, members, chunk_size=37, threads=1)
    assert workers == {threading.get_ident()}
    together = sz.apply_stack(stack, members, chunk_size=37, threads=3)
    assert len(workers) > 2
    np.testing.assert_array_equal(density(together), density(alone))
    np.testing.assert_equal(together.ancil, alone.ancil)


def test_large_chunks_are_taken_one_at_a_time(stack, new, callers, monkeypatch):
    monkeypatch.setattr(combine_job, "_MOST_VALUES_AT_ONCE", 37 * 2 * stack.stacker.grid.n_bin)
    workers = callers(Stack, "__call__")
    sz.apply_stack(stack, new.members(), chunk_size=37, threads=3)
    assert workers == {threading.get_ident()}


def test_learners_are_the_same_on_any_threads(model, dc2, cosmos_templates):
    table = dc2[::8]
    options = {"model": model, "templates": cosmos_templates, "network": "unchanged", "trees": 10, "folds": 2}
    one, three = (sz.train_learners(table, threads=n, **options) for n in (1, 3))
    assert one.fingerprint == three.fingerprint
    alone, together = (sz.apply_learners(one, table, chunk_size=37, threads=n) for n in (1, 3))
    np.testing.assert_array_equal(density(together), density(alone))
    np.testing.assert_equal(together.ancil, alone.ancil)


def test_a_class_stacker_takes_its_threads_from_joblib(callers):
    rng, growers = np.random.default_rng(0), callers(DecisionTreeRegressor, "fit")
    with joblib.parallel_config("threading", n_jobs=2):
        sz.ClassStacker.fit(rng.dirichlet(np.ones(3), (2, 200)), rng.integers(3, size=200), trees=10)
    assert growers - {threading.get_ident()}


def test_a_failing_thread_leaves_no_file_and_blas_as_it_was(stack, new, monkeypatch, tmp_path):
    def fail(*_):
        assert {one["num_threads"] for one in threadpool_info() if one["user_api"] == "blas"} <= {1}
        raise sz.SynthZError("bad chunk")

    monkeypatch.setattr(Stack, "__call__", fail)
    with threadpool_limits(2, user_api="blas"):
        before = threadpool_info()
        with pytest.raises(sz.SynthZError, match="bad chunk"):
            sz.apply_stack_to_file(stack, new.members(), tmp_path / "pz.hdf5", chunk_size=37, threads=3)
        assert threadpool_info() == before
    assert not list(tmp_path.iterdir())
