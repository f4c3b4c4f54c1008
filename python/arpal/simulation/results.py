"""A simulation's rows, their summary and their plot."""

from __future__ import annotations

from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from matplotlib.axes import Axes

Row = dict[str, Any]


class Simulation(list[Row]):
    """One dict per run and round, and the resolved `settings`.

    Keys: run, strategy, ranking, seed, round, n_labelled, metric, seconds (so far, without the
    time spent measuring), n_reranks (so far), ids (taught in that round) and stopped_by (in a
    run's last round, the rule that ended it).
    """

    def __init__(self, settings: dict[str, Any]) -> None:
        super().__init__()
        self.settings = settings

    def summary(self) -> list[Row]:
        """Per run, means over seeds of its last round, and how many seeds reached the target."""
        target = self.settings["target_accuracy"]
        summary = []
        for name, curves in self._curves().items():
            ends = [curve[-1] for curve in curves]
            means = {
                key: float(np.mean([end[key] for end in ends]))
                for key in ("n_labelled", "metric", "seconds", "n_reranks")
            }
            reached = None if target is None else sum(end["metric"] >= target for end in ends)
            summary.append({"run": name, **means, "n_reached": reached})
        return summary

    def table(self) -> str:
        """The summary as aligned text."""
        has_target = self.settings["target_accuracy"] is not None
        lines = [["run", "labels", self.settings["metric"], "seconds", "re-ranks", "reached"]]
        lines += [
            [
                row["run"],
                f"{row['n_labelled']:.0f}",
                f"{row['metric']:.3f}",
                f"{row['seconds']:.2f}",
                f"{row['n_reranks']:.0f}",
                f"{row['n_reached']} of {len(self.settings['seeds'])}",
            ]
            for row in self.summary()
        ]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        shown = range(1, 6 if has_target else 5)
        return "\n".join(
            "  ".join([line[0].ljust(widths[0]), *(line[i].rjust(widths[i]) for i in shown)])
            for line in lines
        )

    def plot(self, path: str | PathLike[str] | None = None, ax: Axes | None = None) -> Axes:
        """Learning curves: each run's mean, with the range over seeds shaded.

        Drawn on `ax`, or on a new figure, which is saved if there is a `path`.
        """
        axes = ax or _new_axes(interactive=path is None)
        for name, curves in self._curves().items():
            # Seeds that reach the target stop at different rounds.
            n_rounds = min(map(len, curves))
            values = np.array([[row["metric"] for row in curve[:n_rounds]] for curve in curves])
            labels = [row["n_labelled"] for row in curves[0][:n_rounds]]
            style: dict[str, Any] = {"color": "grey", "linestyle": "--"} if name == "random" else {}
            (line,) = axes.plot(labels, values.mean(axis=0), label=name, **style)
            axes.fill_between(
                labels, values.min(0), values.max(0), color=line.get_color(), alpha=0.12, lw=0
            )
        if self.settings["target_accuracy"] is not None:
            axes.axhline(self.settings["target_accuracy"], color="black", linestyle=":", lw=1)
        axes.set(xlabel="labels", ylabel=self.settings["metric"])
        axes.grid(alpha=0.3)
        axes.legend(loc="lower right")
        if path is not None:
            axes.figure.figure.savefig(path, dpi=120)
        return axes

    def _curves(self) -> dict[str, list[list[Row]]]:
        by_run: dict[str, dict[int, list[Row]]] = {}
        for row in self:
            by_run.setdefault(row["run"], {}).setdefault(row["seed"], []).append(row)
        return {name: list(by_seed.values()) for name, by_seed in by_run.items()}


def _new_axes(interactive: bool) -> Axes:
    if interactive:
        from matplotlib import pyplot

        return pyplot.subplots(layout="constrained")[1]
    from matplotlib.figure import Figure

    return Figure(figsize=(7, 4.5), layout="constrained").subplots()
