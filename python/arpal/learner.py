"""The labelling loop."""

from __future__ import annotations

import copy
import threading
from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arpal.advisor import Advisor, Choices
from arpal.checks import Ids, check_ids, check_integer
from arpal.ledger import Ledger
from arpal.matrices import as_matrix, column_names
from arpal.models import checked_model
from arpal.pool import Pool
from arpal.ranking import Ranking
from arpal.resources import Resources
from arpal.strategies import Strategy


@dataclass(frozen=True)
class Stats:
    n_labelled: int
    n_rounds: int
    n_reranks: int
    rerank_rounds: list[int]  # counted from 0
    seconds: dict[str, float]  # per phase: setup, train and select


class ActiveLearner:
    """Says which rows of `X` to label next, and learns from the answers.

    Ids are always row numbers of `X`. Calls from several threads take turns. A call that raises
    on bad input changes nothing, and one that is interrupted leaves the learner usable.

    Parameters
    ----------
    X : array, memmap, sparse matrix or DataFrame of shape (n_samples, n_features)
        The pool. It is never modified, and must not change while the learner lives. Arrays of
        float16, float32, float64 or uint8 and canonical CSR matrices are not copied.
    model : arpal.SVC, optional
        Copied, not fitted in place; see `model_`.
    strategy : str or Strategy
        What is worth labelling: "auto" or one of `arpal.strategies.names()`.
    ranking : str or Ranking
        How much of the pool is scored, and when: "auto", "exact", "arpal", "mlp" or "arpal+mlp".
    cold_start : str
        How rows are picked until two classes are known.
    target_class : label, optional
        The class being hunted.
    random_state : int or None
        The same seed and answers give the same queries. None draws a seed.
    memory_bytes : int, optional
        Cap on what is allocated beyond `X`; by default a quarter of what the process may use.
        Less costs time and changes no result.
    n_threads : int, optional
        By default every core. It changes no result.
    """

    def __init__(
        self,
        X: Any,
        *,
        model: Any = None,
        strategy: str | Strategy = "auto",
        ranking: str | Ranking = "auto",
        cold_start: str = "random",
        target_class: Hashable | None = None,
        random_state: int | None = 0,
        memory_bytes: int | None = None,
        n_threads: int | None = None,
    ) -> None:
        if not isinstance(target_class, Hashable):
            raise TypeError(f"target_class must be a single label, got {target_class!r}.")
        if random_state is None:
            random_state = int(np.random.default_rng().integers(2**63))
        seed = check_integer("random_state", random_state, 0)
        choices = Choices(
            checked_model(model), strategy, Ranking.of(ranking), cold_start, target_class, seed
        )
        self._limits = memory_bytes, n_threads
        self._column_names = column_names(X)
        pool = Pool(as_matrix(X), Resources(*self._limits))
        self._ledger = Ledger(pool.n_rows)
        self._advisor = Advisor(pool, self._ledger, choices)
        self._lock = threading.RLock()

    def query(self, n: int = 1) -> Ids:
        """Up to `n` distinct rows to label, best first. They become pending.

        Labelled, skipped and pending rows are never offered, so an exhausted pool gives none.
        """
        n = check_integer("n", n, 0)
        with self._lock:
            ids = self._advisor.select(n)
            self._ledger.hand_out(ids)
        return ids

    def teach(self, ids: ArrayLike, labels: Iterable[Any]) -> None:
        """Give labels, which are any hashable values, to any rows. Teaching again corrects."""
        if np.ndim(ids) == 0 and np.ndim(labels) == 0:  # type: ignore[arg-type]
            labels = [labels]
        with self._changing_labels():
            self._ledger.teach(self._checked(ids), labels)

    def skip(self, ids: ArrayLike) -> None:
        """Never ask about these rows again."""
        with self._lock:
            self._ledger.skip(self._checked(ids))

    def release(self, ids: ArrayLike) -> None:
        """Make pending rows available again."""
        with self._lock:
            self._ledger.release(self._checked(ids))

    def undo(self) -> None:
        """Take back the last `teach` or `skip`."""
        with self._changing_labels():
            self._ledger.undo()

    @property
    def labels(self) -> dict[int, Hashable]:
        """The label of each labelled row."""
        with self._lock:
            return self._ledger.labels

    @property
    def pending(self) -> Ids:
        """The rows handed out and not yet answered."""
        with self._lock:
            return self._ledger.pending

    @property
    def stats(self) -> Stats:
        with self._lock:
            advisor = self._advisor
            reranks = list(advisor.rerank_rounds)
            return Stats(
                self._ledger.n_labelled,
                advisor.n_rounds,
                len(reranks),
                reranks,
                dict(advisor.seconds),
            )

    @property
    def model_(self) -> Any:
        """The current model: a picklable scikit-learn estimator of raw rows that needs no pool."""
        with self._lock:
            estimator = copy.copy(self._advisor.estimator())
        if self._column_names is not None:
            estimator.feature_names_in_ = self._column_names
        return estimator

    def predict(self, X: Any = None) -> NDArray[Any]:
        """The label of each row of `X`, or of the pool."""
        return self._apply("predict", X)

    def decision_function(self, X: Any = None) -> NDArray[np.float64]:
        """As `model_.decision_function`, on `X` or on the pool."""
        return self._apply("decision_function", X)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            advisor = self._advisor
            return {
                "X": advisor.pool.matrix,
                "limits": self._limits,
                "column_names": self._column_names,
                "ledger": copy.deepcopy(self._ledger),
                "choices": advisor.choices,
                "learned": advisor.plan.learned(),
                "state": advisor.state(),
            }

    def __setstate__(self, saved: dict[str, Any]) -> None:
        self._limits, self._column_names = saved["limits"], saved["column_names"]
        self._ledger = saved["ledger"]
        pool = Pool(saved["X"], Resources(*self._limits))
        self._advisor = Advisor(
            pool, self._ledger, saved["choices"], saved["learned"], saved["state"]
        )
        self._lock = threading.RLock()

    def _checked(self, ids: ArrayLike) -> Ids:
        return check_ids(ids, self._ledger.n_rows)

    def _apply(self, method: str, X: Any) -> NDArray[Any]:
        if column_names(X) is not None and self._column_names is not None:
            return getattr(self.model_, method)(X)
        with self._lock:
            estimator = self._advisor.estimator()
        return getattr(estimator, method)(self._advisor.pool.matrix if X is None else as_matrix(X))

    @contextmanager
    def _changing_labels(self) -> Iterator[None]:
        """Retrain afterwards. Labels that the model refuses are taken back; an interruption or a
        lack of memory keeps them, and the model catches up at the next call."""
        with self._lock:
            n_events = len(self._ledger.events)
            yield
            try:
                self._advisor.sync()
            except (ValueError, TypeError):
                self._ledger.rewind(n_events)
                raise
