"""The calls in Python that benchmarks/speed.py times, and the making of its tables. Each gets a process of its own.

    speed_calls.py NAME JSON

NAME is a function here, and JSON its keywords. If it returns a call, that call's best CPU seconds are printed.
"""

import gc
import json
import logging
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import synthz_stages as sz
from synthz_stages.io.table_file import write_chunks
from synthz_stages.io.tables import open_table

Call = Callable[[], object]
_REPEAT_FOR_S = 4.0
_JITTER_MAG = 0.005  # so that no row repeats, which would flatter Parquet and the caches


def read(path: str) -> dict[str, np.ndarray]:
    table = open_table(path)
    return table.head(table.names, table.n_rows)


def table(source: str, rows: int, output: str) -> None:
    """`rows` galaxies drawn from `source`, in magnitudes."""
    columns, rng = read(source), np.random.default_rng(0)

    def chunks() -> Iterator[dict[str, np.ndarray]]:
        for start in range(0, rows, 100_000):
            ids = np.arange(start, min(start + 100_000, rows))
            chosen = rng.integers(len(columns["id"]), size=ids.size)
            chunk = {name: column[chosen] for name, column in columns.items() if not name.startswith("true_")}
            for name in (name for name in chunk if name.startswith("mag") and "err" not in name):
                chunk[name] += (abs(chunk[name]) < 90) * rng.normal(0, _JITTER_MAG, ids.size)
            yield chunk | {"id": ids}

    write_chunks(chunks(), Path(output), n_rows=rows)


def build(survey: str, catalog: str, **options: Any) -> Call:
    return partial(sz.build, survey, read(catalog), **options)


def simulate(survey: str, rows: int) -> Call:
    return partial(sz.simulate, survey, n_galaxies=rows)


def calibrate(model: str, catalog: str) -> Call:
    return partial(sz.calibrate, sz.load_model(model), read(catalog))


def estimate(model: str, catalog: str, **options: Any) -> Call:
    return partial(sz.estimate, sz.load_model(model), read(catalog), backend="cpu", threads=1, **options)


def evaluate(pdfs: str, truth: str) -> Call:
    return lambda: sz.evaluate(pdfs, truth).metrics


def fit_stack(pdfs: list[str], truth: str) -> Call:
    return partial(sz.fit_stack, pdfs, truth, threads=1)


def apply_stack(stack: str, pdfs: list[str]) -> Call:
    return partial(sz.apply_stack, stack, pdfs, threads=1)


def apply_learners(learners: str, catalog: str) -> Call:
    return partial(sz.apply_learners, sz.load_learners(learners), read(catalog), threads=1)


def tomography(pdfs: str, edges: str) -> Call:
    return partial(sz.tomography, pdfs, edges)


def _peer_stage(code: str, role: str, **settings: Any) -> Any:
    from rail.estimation.algos import flexzboost, gpz

    stage = getattr({"GPz": gpz, "FlexZBoost": flexzboost}[code], code + role)
    return stage.make_stage(name=role, hdf5_groupname="", output_mode="return", **settings)


def peer(code: str, training: str, catalog: str) -> Call:
    """RAIL's defaults, which are DC2's, on one chunk. The peers change their input, so each call gets a copy."""
    spectra, galaxies = ({name: column.astype(float) for name, column in read(p).items()} for p in (training, catalog))
    model = _peer_stage(code, "Informer").inform(spectra)
    return lambda: _peer_stage(code, "Estimator", model=model).estimate({k: v.copy() for k, v in galaxies.items()})


def best_seconds(call: Call) -> float:
    """A quick call is repeated, which leaves out the imports that it makes. A slow one includes them."""
    times: list[float] = []
    while len(times) < 20 and (sum(times) < _REPEAT_FOR_S or (len(times) < 2 and times[0] < 2 * _REPEAT_FOR_S)):
        gc.collect()  # a qp ensemble refers to itself, so would outlive its call
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    if call := globals()[sys.argv[1]](**json.loads(sys.argv[2])):
        print(f"\n{best_seconds(call)}")
