"""Models of some of the labels, made aside so that the learner's own stays as it is."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.scan import RowScanner
from arpal.trainer import Trainer

_FOLDS = 10


class Refits:
    """Each model starts warm from the one before, and the first from the trainer's."""

    def __init__(self, trainer: Trainer) -> None:
        self._setup, self._labelled = trainer.setup, trainer.labelled
        self._trainer = Trainer.of(trainer.setup, share=0.1)
        self._trainer.restore(trainer.state())

    def on(self, positions: NDArray[np.intp]) -> _core.Model:
        """The model of the training rows at these positions."""
        labelled = self._labelled
        part = labelled._replace(ids=labelled.ids[positions], codes=labelled.codes[positions])
        self._trainer.update(part, replace(self._setup, costs=self._setup.costs[positions]))
        return self._trainer.model


class Mistake(NamedTuple):
    """A label that the other labels speak against."""

    id: int
    label: Hashable
    suggested: Hashable
    doubt: float  # how far on the wrong side the row falls; 1 is the width of the margin


def likely_mistakes(trainer: Trainer, n: int) -> list[Mistake]:
    """Up to `n` labels, worst first, each judged by a model that was trained without it."""
    if len(trainer.model.classes) < 2:
        return []
    ids, codes, classes, *_ = trainer.labelled
    folds = np.empty(len(ids), np.intp)
    folds[np.argsort(codes, kind="stable")] = np.arange(len(ids)) % _FOLDS
    refits, found = Refits(trainer), []
    for fold in np.unique(folds):
        held_out = np.flatnonzero(folds == fold)
        model = refits.on(np.flatnonzero(folds != fold))
        if len(model.classes) < 2:
            continue
        # A class's only row gets no score: no model can vouch for it, or against it.
        scores = np.full((len(held_out), len(classes)), np.nan)
        scanner = RowScanner(trainer.features, ids[held_out])
        scores[:, model.classes] = scanner.evaluate(model, _core.Output.class_scores)
        own, best = scores[np.arange(len(held_out)), codes[held_out]], np.nanargmax(scores, axis=1)
        doubts = (np.nanmax(scores, axis=1) - own) / 2
        found += [
            Mistake(int(ids[at]), classes[codes[at]], classes[code], float(doubt))
            for at, code, doubt in zip(held_out, best, doubts, strict=True)
            if doubt > 0
        ]
    return sorted(found, key=lambda mistake: (-mistake.doubt, mistake.id))[:n]
