"""The half of a learner that is derived from its labels: the model, the ranking and the picks."""

from __future__ import annotations

import time
from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from arpal import _core, calibration, strategies
from arpal.availability import Availability
from arpal.checks import Ids, check_ids
from arpal.feedback import Feedback
from arpal.ledger import Ledger
from arpal.models import plan_of
from arpal.plan import Labelled, Plan, State
from arpal.pool import Pool
from arpal.ranking import Ranker, Ranking
from arpal.scan import Mask
from arpal.strategies import Round, Strategy
from arpal.stream import Stream
from arpal.trainer import Trainer


@dataclass(frozen=True)
class Choices:
    """A learner's arguments that decide its picks."""

    model: Any
    strategy: str | Strategy
    ranking: Ranking
    cold_start: str | Strategy
    target_class: Hashable | None
    seed: int


class Advisor:
    """Reads a ledger and never writes it. Any call may be interrupted and made again.

    `learned` and `state` are those of an earlier advisor with the same pool, choices and labels.
    """

    def __init__(
        self,
        pool: Pool,
        ledger: Ledger,
        choices: Choices,
        learned: State | None = None,
        state: State | None = None,
    ) -> None:
        self.pool = pool
        self.ledger = ledger
        self.choices = choices
        seeks_target = choices.strategy == "auto" and choices.target_class is not None
        self.strategy = strategies.get("most_relevant" if seeks_target else choices.strategy)
        self.cold_start = strategies.get_cold_start(choices.cold_start)
        if pool.is_remote and choices.ranking.index:
            raise ValueError("a cluster index needs the rows on this machine; X is a Dask array.")
        self.strategy.check(pool)
        self.cold_start.check(pool)
        self.stream = Stream()
        self.n_rounds = 0
        self.rerank_rounds: list[int] = []
        self.seconds = {"setup": 0.0, "train": 0.0, "select": 0.0}
        self._synced: Labelled | None = None
        self._estimator: Any = None
        self._sharpness: float | None = None
        with self._timed("setup"):
            self._availability = Availability(pool.hashes)
            self.plan: Plan = plan_of(choices.model, pool, choices.seed, learned)
            if state is not None:
                self.plan.restore(state["plan"])
            self._start(Trainer.of(self.plan.revise(self._labelled())))
            if self.strategy.needs_svm and not self.trainer.is_svm:
                raise TypeError(
                    f"strategy {self.strategy.name!r} needs an SVM, but the model is a "
                    f"{type(choices.model).__name__}; use an SVC, or a strategy such as 'margin'."
                )
            if state is not None:
                self._restore(state)

    def sync(self) -> Labelled:
        """Bring the model up to date with the ledger."""
        labelled, before = self._labelled(), self._synced
        is_revised = before is not None and not _starts_with(labelled, before)
        if before is not None and not is_revised and _outline(labelled) == _outline(before):
            return before
        with self._timed("train"):
            self._synced = self._estimator = self._sharpness = None
            if is_revised:
                self.ranker.labels_revised()
            setup = self.plan.revise(labelled)
            if not self.trainer.fits(setup):
                self._start(Trainer.of(setup), self.ranker)
            self.trainer.update(labelled, setup)
            self._synced = labelled
        return labelled

    def select(self, n: int) -> Ids:
        """The next batch: up to `n` available rows, best first."""
        labelled = self.sync()
        with self._timed("select"):
            unavailable = self.ledger.unavailable()
            n = min(n, self.pool.n_rows - len(unavailable))
            if n == 0:
                return np.empty(0, np.int64)
            finds = labelled.ids[labelled.codes == labelled.target]
            batch = self._pick(n, self._availability.eligible(unavailable, finds), labelled)
            if len(batch) < n:
                distinct, repeats = self._availability.spare_copies(unavailable, batch)
                eligible = np.zeros(self.pool.n_rows, dtype=bool)
                eligible[distinct] = True
                more = self._pick(n - len(batch), eligible, labelled)
                batch = np.concatenate([batch, more, repeats])[:n]
            self.n_rounds += 1
        return batch

    def outlook(self) -> Round:
        """The present model as a strategy would see it, for diagnostics."""
        return self.round(1, self._availability.eligible(self.ledger.unavailable()), self.sync())

    @property
    def feedback(self) -> Feedback:
        if not hasattr(self.plan, "feedback"):
            raise ValueError(
                "feature feedback needs model=arpal.SVC(...): other models learn features of their "
                "own in place of the columns of X."
            )
        return self.plan.feedback

    def teach_features(self, columns: Ids, relevant: Mask) -> None:
        self._synced = None
        self.feedback.answer(columns, relevant)
        self.sync()

    def sorted_model(self) -> tuple[_core.Model, NDArray[Any]]:
        """The model with its classes in scikit-learn's order, and their labels."""
        labelled = self.sync()
        codes = self.trainer.model.classes
        if not codes:
            from sklearn.exceptions import NotFittedError

            raise NotFittedError("there is no model yet; teach at least one label first.")
        names: Any = labelled.classes
        try:
            codes = sorted(codes, key=names.__getitem__)
        except TypeError:  # Labels of mixed types stay in order of appearance.
            codes = sorted(codes)
        return self.trainer.model.reordered(codes), self.ledger.decode(codes)

    def estimator(self) -> Any:
        labelled = self.sync()
        if self._estimator is None:
            self._estimator = self.plan.estimator(*self.sorted_model(), labelled)
        return self._estimator

    def probabilities(self) -> Callable[[Any], NDArray[np.float64]]:
        """What gives rows' calibrated probabilities. An SVC has none, so it is cross-validated."""
        estimator = self.estimator()
        if hasattr(estimator, "predict_proba") or not self.trainer.is_svm:
            return estimator.predict_proba
        if self._sharpness is None:
            self._sharpness = calibration.svm_sharpness(self.trainer.setup, self.sync())
        sharpness = self._sharpness
        return lambda X: calibration.probabilities(estimator.class_scores(X), sharpness)

    def state(self) -> State:
        """All that changes from round to round; `plan.learned()` is the rest."""
        self.sync()
        return {
            "n_rounds": self.n_rounds,
            "rerank_rounds": np.array(self.rerank_rounds, dtype=np.int64),
            "seconds": dict(self.seconds),
            "plan": self.plan.state(),
            "svm": self.trainer.state(),
            "ranker": self.ranker.state(),
            "strategy": self.strategy.state(),
            "cold_start": self.cold_start.state(),
            "stream": self.stream.state(),
        }

    def _restore(self, state: State) -> None:
        self.n_rounds = state["n_rounds"]
        self.rerank_rounds[:] = state["rerank_rounds"].tolist()
        self.seconds.update(state["seconds"])
        self.trainer.restore(state["svm"])
        self.ranker.restore(state["ranker"])
        self.strategy.restore(state["strategy"])
        self.cold_start.restore(state["cold_start"])
        self.stream = Stream(**state["stream"])
        self.sync()

    def _start(self, trainer: Trainer, earlier: Ranker | None = None) -> None:
        ranker = Ranker(trainer, self.choices.ranking, self.rerank_rounds)
        if earlier is not None:
            ranker.take_leads(earlier)
        self.trainer, self.ranker = trainer, ranker

    def _labelled(self) -> Labelled:
        ids, codes = self.ledger.training()
        target = self.ledger.code(self.choices.target_class)
        if target is not None and target not in codes:
            target = None
        return Labelled(ids, codes, list(self.ledger.classes), target, self.strategy.hunts)

    def round(self, n: int, eligible: Mask, labelled: Labelled) -> Round:
        return Round(
            number=self.n_rounds,
            batch_size=n,
            eligible=eligible,
            labelled=labelled,
            rng=np.random.default_rng([self.choices.seed, self.n_rounds]),
            trainer=self.trainer,
            ranker=self.ranker,
            pool=self.pool,
            pending=self.ledger.pending,
            seed=self.choices.seed,
            target_class=self.choices.target_class,
            plan=self.plan,
        )

    def _pick(self, n: int, eligible: Mask, labelled: Labelled) -> Ids:
        n = min(n, int(np.count_nonzero(eligible)))
        if n == 0:
            return np.empty(0, np.int64)
        round = self.round(n, eligible, labelled)
        is_cold = len(self.trainer.model.classes) < 2 or self.cold_start.continues(round)
        strategy = self.cold_start if is_cold else self.strategy
        batch = _checked_picks(strategy, strategy.select(round, n), eligible)[:n]
        if len(batch) < n:
            filler = round.random(n) if is_cold else round.shortlist(n)
            batch = np.concatenate([batch, filler[~np.isin(filler, batch)]])[:n]
        return batch

    @contextmanager
    def _timed(self, phase: str) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self.seconds[phase] += time.perf_counter() - start


def _outline(labelled: Labelled) -> tuple[Any, ...]:
    return len(labelled.ids), labelled.classes, labelled.target


def _starts_with(labelled: Labelled, before: Labelled) -> bool:
    n = len(before.ids)
    return np.array_equal(labelled.ids[:n], before.ids) and np.array_equal(
        labelled.codes[:n], before.codes
    )


def _checked_picks(strategy: Strategy, picks: Any, eligible: Mask) -> Ids:
    ids = check_ids(picks, len(eligible), f"the batch of strategy {strategy.name!r}")
    if not eligible[ids].all() or len(set(ids.tolist())) < len(ids):
        raise ValueError(f"strategy {strategy.name!r} picked a row twice, or one not eligible.")
    return ids
