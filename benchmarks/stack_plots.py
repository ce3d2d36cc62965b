"""The paper's figures 2 and 3, from the comparisons of benchmarks/stack.py."""

from pathlib import Path

from matplotlib.figure import Figure

import synthz_stages as sz

COMBINED = {"weighted mean": "tab:orange", "forest stack": "tab:red", "cross-fitted default": "black"}
SHOWN = ("template", "forest", "forest on T+C", "plain mean", "weighted mean", "median of estimates")


def plot_classes(comparison: sz.Comparison, classes: list[str], path: Path) -> None:
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    axes = figure.subplots()
    members = [name for name in comparison.scores if name.endswith("T+C")]
    styles = {
        name: {"ls": "--", "lw": 0.8, "marker": mark, "mfc": "none"}
        for name, mark in zip(members, "sv^Do", strict=True)
    }
    styles |= {name: {"color": colour, "marker": "o", "ms": 4} for name, colour in COMBINED.items()}
    axes.set_prop_cycle(color=["tab:blue", "tab:green", "tab:purple", "tab:cyan", "tab:gray"])
    for name, style in styles.items():
        accuracy = [comparison.summary(name, f"accuracy of {one}")["mean"] for one in classes]
        axes.plot(classes, accuracy, label=f"{name}: {comparison.summary(name, 'accuracy')['mean']:.1%}", **style)
    axes.set(ylabel="share of the class labelled correctly", title=f"Hipparcos, {comparison.n_partition} partitions")
    axes.tick_params(axis="x", labelrotation=45)
    axes.legend(fontsize=8, loc="lower left")
    figure.savefig(path, dpi=90)


def plot_redshifts(comparisons: dict[str, sz.Comparison], path: Path) -> None:
    figure = Figure(figsize=(13, 3.3 * len(comparisons)), layout="constrained")
    rows = figure.subplots(len(comparisons), 4, squeeze=False, width_ratios=[1.5, 1, 1, 1])
    for (survey, comparison), (scores, *panels) in zip(comparisons.items(), rows, strict=True):
        for name, mark in zip((*SHOWN, "default stack", "cross-fitted default"), "sv^<>Doo", strict=True):
            x, y = (comparison.summary(name, metric) for metric in ("nmad", "outliers"))
            x_bar, y_bar = ([[abs(one["mean"] - one["low"])], [abs(one["high"] - one["mean"])]] for one in (x, y))
            scores.errorbar(x["mean"], y["mean"], y_bar, x_bar, fmt=mark, lw=0.7, label=name)
        scores.set(xlabel=r"$\sigma_\mathrm{NMAD}$", ylabel="outliers", title=survey)
        scores.locator_params(axis="x", nbins=4)
        for axes, name in zip(panels, ("template", "forest", "default stack"), strict=True):
            axes.plot(comparison.example["truth"], comparison.example[name], ".", color="black", ms=1.5)
            axes.axline((0, 0), slope=1, color="tab:red", lw=0.7)
            axes.set(xlim=(0, 1.8), ylim=(0, 1.8), xlabel="true redshift", ylabel="median of the PDF", title=name)
    rows[0, 0].legend(fontsize=7)
    figure.savefig(path, dpi=80)
