"""Draws the figures of docs/networks.md: `python -m scripts.draw_figures`. Needs matplotlib."""

from pathlib import Path

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tests.model import papers

FIGURES = Path(__file__).parent.parent / "docs" / "figures"
ANSWER, FIELD, FAINT = "#c2410c", "#1d4ed8", "#9ca3af"


def panel(axes: Axes, model, table, curve, x: np.ndarray, title: str) -> None:
    axes.plot(table["x"], table["y"], ".", color=FAINT, markersize=2.5, label="rows")
    axes.plot(x, curve(x), "--", color="black", linewidth=0.8, label="true curve")
    axes.plot(x, papers.recalled(model, x), color=ANSWER, linewidth=1.6, label="answer", zorder=3)
    axes.set_title(title, fontsize=10)
    axes.spines[["top", "right"]].set_visible(False)


def receptive_fields() -> Figure:
    figure = Figure(figsize=(11, 6), layout="constrained")
    grid = figure.subplots(len(papers.CURVES), 3, sharex=True, sharey="row")
    for row, curve in zip(grid, papers.CURVES.values(), strict=True):
        table = papers.noisy(curve, 400, seed=0)
        for axes, (name, model) in zip(row, papers.joint_networks(table).items(), strict=True):
            inside, beyond = (papers.error(model, curve, x) for x in (papers.INSIDE, papers.BEYOND))
            title = f"{name}: error {inside:.3f} inside, {beyond:.3f} beyond"
            panel(axes, model, table, curve, np.linspace(-0.1, 1.1, 400), title)
            for field in model.fields("x", "y").fields:
                axes.plot(field.x, field.y, color=FIELD, linewidth=0.8, label="receptive field")
    return figure


def five_kernels() -> Figure:
    figure, x = Figure(figsize=(11, 3.5), layout="constrained"), papers.INSIDE
    table = papers.noisy(papers.bumps, 200, seed=0)
    models = papers.five_kernels(table, seed=0)
    for axes, (name, model) in zip(figure.subplots(1, 3, sharey=True), models.items(), strict=True):
        title = f"{name}: error {papers.error(model, papers.bumps, x):.3f}"
        panel(axes, model, table, papers.bumps, x, title)
        network = model.parameters()
        own = network["targets"]["y"]
        for center, width in zip(own["centers"], own["widths"] * network["scales"], strict=True):
            height = 0.25 * np.exp(-(((x - center) / width) ** 2))
            axes.plot(
                x, height - 0.5, color=FIELD, linewidth=0.8, label="kernel, before its weight"
            )
    return figure


def save(figure: Figure, name: str) -> None:
    lines = {line.get_label(): line for line in figure.axes[0].lines}
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, frameon=False)
    figure.savefig(FIGURES / name, dpi=80, metadata={"Software": None})


if __name__ == "__main__":
    FIGURES.mkdir(exist_ok=True)
    save(receptive_fields(), "receptive-fields.png")
    save(five_kernels(), "five-kernels.png")
