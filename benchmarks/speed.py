"""Time and peak memory of every feature through each door, beside GPz and FlexZBoost; then the targets. Linux only.

pip install ".[benchmark,mpi,dask]"
python benchmarks/speed.py
python benchmarks/speed.py --features peers estimate --rows 100 100000 1000000
"""

import argparse
import contextlib
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

from speed_cases import BANDS, FEATURES, FORMATS, PEER_ROWS, PEERS, Sizes
from speed_inputs import DC2_BANDS
from speed_runs import Usage, run

Results = dict[tuple[str, str, int, int], Usage]  # by what, door, rows and bands
_COMPARED, _ROUNDS = ("peers", "estimate", "parallel"), 3
_QUIET_CORES = 1.8  # with less of the machine free, wall time says nothing of two threads


class Target(NamedTuple):
    title: str
    value: Callable[[], float]
    limit: float
    unit: str = "x"
    at_most: bool = False


class BusyMachine(Exception):
    pass


def _quicker(door: str, *runs: Usage) -> Usage:
    return min(runs, key=lambda used: used.cpu_s if door == "function" else used.wall_s)


def measure(features: list[str], sizes: Sizes) -> Results:
    """Jobs that have a target take turns several times, since a machine's speed drifts by more than the margins."""
    results: Results = {}
    for feature in features + [name for name in features if name in _COMPARED] * (_ROUNDS - 1):
        for what, rows, job, bands in FEATURES[feature](sizes):
            key, used = (what, job.door, rows, bands), run(job)
            results[key] = _quicker(job.door, used, results.get(key, used))
            print(f"{what}, {job.door}, {bands} bands, {rows:,} rows: {used.cpu_s:.3g} s", file=sys.stderr)
            for path in Path().glob("output*"):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
    return results


def print_jobs(results: Results) -> None:
    print("| Job | Door | Bands | Rows | CPU s | Rows per CPU s | Peak MB |\n|---|---|--:|--:|--:|--:|--:|")
    for (what, door, rows, bands), used in results.items():
        rate = f"{float(f'{rows / used.cpu_s:.3g}'):,.0f}" if rows else ""
        cells = (what, door, bands, f"{rows:,}", f"{used.cpu_s:.3g}", rate, f"{used.peak_mb:,.0f}")
        print("|", " | ".join(map(str, cells)), "|")


def targets(results: Results, sizes: Sizes) -> Iterator[Target]:
    large, tenth = sizes.large, sizes.tenth

    def used(what: str, door: str = "command", rows: int = large) -> Usage:
        return results[what, door, rows, BANDS[0] if what == "simulate" else DC2_BANDS]

    def over(peer: str, what: str, door: str, rows: int) -> Callable[[], float]:
        return lambda: (rows / used(what, door, rows).cpu_s) / (PEER_ROWS / used(peer, "function", PEER_ROWS).cpu_s)

    def speed_up(kind: str, door: str, rows: int) -> Callable[[], float]:
        def ratio() -> float:
            one, two = used(f"{kind}: 1", door, rows), used(f"{kind}: 2", door, rows)
            if min(one.free_cores, two.free_cores) < _QUIET_CORES:
                raise BusyMachine
            return one.wall_s / two.wall_s

        return ratio

    def growth(quantity: str, *jobs: str) -> Callable[[], float]:
        return lambda: max(getattr(used(job), quantity) / getattr(used(job, rows=tenth), quantity) for job in jobs)

    for peer, limit in zip(PEERS, (20, 150), strict=True):
        yield Target(
            f"In memory, {sizes.usual:,} rows, over {peer}", over(peer, "estimate", "function", sizes.usual), limit
        )
    for form, limits in {"compact": (12, 100), "hist": (6, 60)}.items():
        what = f"estimate, parquet to {form}"
        for peer, limit in zip(PEERS, limits, strict=True):
            yield Target(f"Parquet to `{form}`, {large:,} rows, over {peer}", over(peer, what, "command", large), limit)
        title = f"The stage's time over the command's, `{form}`"
        yield Target(title, lambda what=what: used(what, "stage").cpu_s / used(what).cpu_s, 1.5, at_most=True)
    yield Target("`synthz --help`", lambda: used("--help", rows=0).cpu_s, 0.3, " s", at_most=True)
    title = f"{sizes.small:,} rows from a cold start"
    yield Target(title, lambda: used("estimate, parquet to hist", rows=sizes.small).cpu_s, 3, " s", at_most=True)
    for rows in (sizes.long, large):
        for kind, door in (("threads", "command"), ("ranks", "stage"), ("workers", "command")):
            yield Target(f"Two {kind} over one, in wall time, {rows:,} rows", speed_up(kind, door, rows), 1.7)
    formats = [f"estimate, {suffix} to compact" for suffix in FORMATS]
    yield Target("Time at ten times the rows, worst format", growth("cpu_s", *formats), 10, at_most=True)
    yield Target("Memory at ten times the rows, worst format", growth("peak_mb", *formats), 1.25, at_most=True)
    yield Target("Peak memory, worst format", lambda: max(used(job).peak_mb for job in formats), 1000, " MB", True)
    others = ("simulate", "evaluate", "n(z)", "combine apply", "properties")
    yield Target("Time at ten times the rows, worst other job", growth("cpu_s", *others), 10, at_most=True)
    yield Target("Memory at ten times the rows, worst other job", growth("peak_mb", *others), 10, at_most=True)


def print_targets(results: Results, sizes: Sizes) -> None:
    print("\n| Path | Target | Measured | |\n|---|--:|--:|---|")
    for title, value, limit, unit, at_most in targets(results, sizes):
        try:
            found = value()
            verdict = f"{found:.3g}{unit} | {'met' if (found <= limit if at_most else found >= limit) else 'NOT MET'}"
        except KeyError:
            continue  # its feature was not chosen
        except BusyMachine:
            verdict = "| not measured: two cores were not free"
        print(f"| {title} | {'at most ' * at_most}{limit:g}{unit} | {verdict} |")
    print("\nThe kernel's targets are in benchmarks/kernel.py; evaluation's and n(z)'s in benchmarks/evaluation.py.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=list(FEATURES), metavar="|".join(FEATURES))
    parser.add_argument("--rows", nargs=3, type=int, default=(100, 100_000, 5_000_000), metavar=Sizes._fields)
    parser.add_argument("--folder", type=Path, help="where to keep the catalogues and models for another run")
    arguments = parser.parse_args()
    features, sizes = [name for name in FEATURES if name in arguments.features], Sizes(*arguments.rows)
    with tempfile.TemporaryDirectory() as scratch:
        (folder := arguments.folder or Path(scratch)).mkdir(exist_ok=True)
        with contextlib.chdir(folder):
            results = measure(features, sizes)
    print_jobs(results)
    print_targets(results, sizes)


if __name__ == "__main__":
    main()
