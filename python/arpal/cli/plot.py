"""The picture of `arpal status --plot`."""

from __future__ import annotations

from itertools import pairwise
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from arpal.ledger import Ledger
from arpal.progress import RunProgress
from arpal.tables.safe_text import for_terminal

_MODELS, _CLASSES = 25, 10


def plot_progress(progress: RunProgress, ledger: Ledger, path: Path) -> None:
    """Finds per class, and how much each round still changes the predictions."""
    codes = ledger.training()[1]
    figure = Figure(figsize=(10, 4), layout="constrained")
    finds, changes = figure.subplots(1, 2)
    present, counts = np.unique(codes, return_counts=True)
    shown = present[np.argsort(counts, kind="stable")][:_CLASSES]
    curves = [finds.plot(np.cumsum([0, *(codes == code)]))[0] for code in shown]
    if curves:
        # A dollar sign would start a formula.
        names = [for_terminal(f"{ledger.classes[c]!s:.30}").replace("$", r"\$") for c in shown]
        finds.legend(curves, names, fontsize="small")
    title = "Labels per class" if len(shown) == len(present) else f"The {_CLASSES} smallest classes"
    finds.set(title=title, xlabel="labels", ylabel="found")

    stages = progress.stages(_MODELS, max(10, len(codes) // _MODELS))
    changed = [100 * np.mean(a.predicted != b.predicted) for a, b in pairwise(stages)]
    changes.plot([stage.n_labels for stage in stages[1:]], changed, marker="o")
    changes.set(title="Predictions changed since the point before", xlabel="labels", ylabel="%")
    changes.set_ylim(bottom=0)
    for axes in (finds, changes):
        axes.grid(alpha=0.3)
    figure.savefig(path, dpi=120)
