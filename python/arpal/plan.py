"""The seam between a learner and its model: what to train on, and how, as labels arrive."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple, Protocol, TypeAlias

import numpy as np
from numpy.typing import NDArray

from arpal import _core
from arpal.checks import Ids
from arpal.pool import Features

if TYPE_CHECKING:
    from arpal.auto.machine import Kernel

#: Nested dicts whose leaves are NumPy arrays or JSON values, so that no pickle is ever needed.
State: TypeAlias = dict[str, Any]


class Labelled(NamedTuple):
    """The training rows."""

    ids: Ids
    codes: NDArray[np.int32]
    classes: Sequence[Hashable]  # code -> label; a class may have no rows
    target: int | None  # the code of the class being hunted, once some row has it
    is_hunt: bool = False  # the picks are to be of that class, rather than to teach the model


@dataclass(frozen=True)
class Setup:
    """One SVM problem. The solver starts warm for as long as the features and kernel stay."""

    features: Features
    kernel: _core.Kernel
    costs: NDArray[np.float64]  # per labelled row: C times its weights
    tol: float = 1e-3
    max_iter: int = 0  # 0 for LIBSVM's limit
    trainer: Callable[[Setup, float], Any] | None = None  # for a model that is not the core's SVM


class Plan(Protocol):
    """A model bound to a pool. `model.plan(pool, seed, learned)` makes one, learning from the
    pool unless it is given the `learned()` of an earlier plan."""

    #: The rows as the model sees them before any label: where to look for unseen classes.
    neutral: Features
    #: How many labels `precluster` gathers before the strategy takes over.
    n_cold_labels: int

    def revise(self, labelled: Labelled) -> Setup:
        """The problem for these labels. Asking again with the same labels changes nothing."""

    def estimator(self, model: _core.Model, classes: NDArray[Any], labelled: Labelled) -> Any:
        """A fitted estimator of raw rows, from a model of the last setup.

        `classes` holds the label of each of the model's classes, in its order.
        """

    def judge(self) -> Kernel | None:
        """The kernel, on the last setup's features, of the least-squares SVM that predicts for this
        model, if one does."""

    def learned(self) -> State:
        """What was learned from the pool alone, which never changes."""

    def state(self) -> State:
        """What was decided from the labels."""

    def restore(self, state: State) -> None: ...
