"""The labelling loop."""

from __future__ import annotations

import inspect
import os
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arpal.advisor import Advisor, Choices
from arpal.audit import AuditReport
from arpal.blocks import rowwise
from arpal.checks import Ids, check_ids, check_integer, check_number
from arpal.feedback import checked_answers
from arpal.gibbs import GibbsBound, gibbs_bound
from arpal.intake import Intake
from arpal.ledger import Answer
from arpal.matrices import is_dask
from arpal.models import checked_model
from arpal.ranking import Ranking
from arpal.refits import Mistake, likely_mistakes
from arpal.session import Session
from arpal.stopping import Rules, StoppingRule, Verdict, as_rules, decide, room_for, usual_rules
from arpal.store import ProjectFile
from arpal.store.choices import stored_seed
from arpal.strategies import Strategy

Path: TypeAlias = str | os.PathLike[str]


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
    X : array, memmap, sparse matrix, DataFrame or Dask array of shape (n_samples, n_features)
        The pool. It is never modified, and must not change while the learner lives. Arrays of
        float16, float32, float64 or uint8 and canonical CSR matrices are not copied. A DataFrame
        may hold categories, dates, text and missing cells; ids and a `label` column are left out.
    model : arpal.AutoSVC, arpal.SVC or any scikit-learn classifier, optional
        By default an AutoSVC. Copied, not fitted in place; see `model_`.
    strategy : str or Strategy
        What is worth labelling: one of `arpal.strategies.names()`.
    ranking : str or Ranking
        How much of the pool is scored, and when: "auto", "exact", "arpal", "mlp" or "arpal+mlp".
    cold_start : str or Strategy
        How the first rows are picked: "precluster", "random", "two_stage", or
        `arpal.strategies.LongTerm(history)`.
    target_class : label, optional
        The class being hunted. With it, strategy "auto" is "most_relevant".
    random_state : int or None
        The same seed and answers give the same queries. None draws a seed.
    memory_bytes : int, optional
        Cap on what is allocated beyond `X`; by default a quarter of what the process may use.
        Less costs time and changes no result.
    n_threads : int, optional
        By default every core. It changes no result.
    store : path, optional
        A project file that is kept current after every call, and that several processes may
        share. An existing one is resumed; it must have been made with this pool and these settings.
    """

    def __init__(
        self,
        X: Any,
        *,
        model: Any = None,
        strategy: str | Strategy = "auto",
        ranking: str | Ranking = "auto",
        cold_start: str | Strategy = "precluster",
        target_class: Hashable | None = None,
        random_state: int | None = 0,
        memory_bytes: int | None = None,
        n_threads: int | None = None,
        store: Path | None = None,
    ) -> None:
        file = None if store is None else ProjectFile(store)
        resumes = file is not None and file.path.exists()
        if random_state is None:
            fresh = int(np.random.default_rng().integers(2**63))
            random_state = stored_seed(file) if file and resumes else fresh
        choices = _checked_choices(model, strategy, ranking, cold_start, target_class, random_state)
        limits = memory_bytes, n_threads
        if not resumes:
            self._session = Session.start(*Intake.fit(X), choices, limits)
        if file is not None and not resumes:
            try:
                self._session.keep_in(file)
            except FileExistsError:  # another process made it meanwhile
                resumes = True
        if file is not None and resumes:
            self._session = Session.open(file, X, limits, vars(choices))

    @classmethod
    def load(
        cls,
        path: Path,
        X: Any = None,
        *,
        store: bool = False,
        memory_bytes: int | None = None,
        n_threads: int | None = None,
        **own: Any,
    ) -> ActiveLearner:
        """Go on from a project file, with the settings that it holds.

        `X` is the same pool; a project made by `arpal init` needs none. The file is only read,
        unless `store` is true: then it is kept current from here on. No code is loaded, so a
        `strategy=` or `model=` of your own class must be given again.
        """
        if unknown := own.keys() - {"model", "strategy", "cold_start"}:
            raise TypeError(
                f"load takes no argument {min(unknown)!r}; the file holds the settings."
            )
        if "model" in own:
            own["model"] = checked_model(own["model"])
        learner = cls.__new__(cls)
        learner._session = Session.open(ProjectFile(path), X, (memory_bytes, n_threads), own)
        if not store:
            learner._session.journal = None
        return learner

    def save(self, path: Path) -> None:
        """Write a project file. One that holds labels which this learner lacks is not replaced."""
        self._session.save(ProjectFile(path))

    def query(self, n: int = 1) -> Ids:
        """Up to `n` distinct rows to label, best first. They become pending.

        Labelled, skipped and pending rows are never offered, so an exhausted pool gives none.
        """
        return self._session.query(check_integer("n", n, 0))

    def teach(self, ids: ArrayLike, labels: Iterable[Any], *, by: str | None = None) -> None:
        """Give labels, which are any hashable values, to any rows. Teaching again corrects.

        `by` names who gave them, for `history`.
        """
        if np.ndim(ids) == 0 and np.ndim(labels) == 0:  # type: ignore[arg-type]
            labels = [labels]
        with self._session.changing() as ledger:
            ledger.teach(check_ids(ids, ledger.n_rows), labels, by)

    def skip(self, ids: ArrayLike) -> None:
        """Never ask about these rows again. A labelled row keeps its label."""
        with self._session.changing() as ledger:
            ledger.skip(check_ids(ids, ledger.n_rows))

    def release(self, ids: ArrayLike) -> None:
        """Make pending rows available again."""
        with self._session.changing() as ledger:
            ledger.release(check_ids(ids, ledger.n_rows))

    def undo(self) -> None:
        """Take back the last `teach` or `skip`."""
        with self._session.changing() as ledger:
            ledger.undo()

    def extend(self, X_more: Any) -> Ids:
        """Add rows after the last, and return their ids. Existing ids stay as they are.

        The pool is copied, and the model learns its features from all rows anew. A project is
        resumed from then on with the old and the new rows together.
        """
        return self._session.extend(self._session.intake.matrix(X_more))

    def select(self, X_arriving: Any, rate: float = 0.1) -> Ids:
        """Which rows of a stream deserve a label: positions in `X_arriving`, best first.

        Over all calls it selects about `rate` of the rows shown, and never more, however few come
        at a time. To learn from them, `extend` the pool with the selected rows and `teach` those.
        """
        rate = check_number("rate", rate, at_least=0, at_most=1)
        rows = self._session.intake.matrix(X_arriving, "X_arriving")
        return self._session.select(np.asarray(rows) if is_dask(rows) else rows, rate)

    def query_features(self, n: int = 10) -> Ids:
        """Up to `n` columns of `X` to ask about: the unanswered ones that best tell the labels
        apart. It needs `model=arpal.SVC(...)`."""
        n = check_integer("n", n, 0)
        self._require_numbers()
        with self._session.reading():
            return self._advisor.feedback.offer(self._advisor.sync(), n)

    def teach_features(self, columns: ArrayLike, relevant: ArrayLike = True) -> None:
        """Say which columns matter; those count tenfold from now on. Teaching again corrects."""
        self._require_numbers()
        self._session.teach_features(
            *checked_answers(columns, relevant, self._advisor.pool.matrix.shape[1])
        )

    def gibbs_bound(self, delta: float = 0.05) -> GibbsBound:
        """A PAC-Bayes bound on the error for two classes, at confidence 1 - `delta`.

        The theorem assumes random labels. For chosen ones it is a diagnostic, never a guarantee.
        """
        delta = check_number("delta", delta, above=0, at_most=1)
        with self._session.reading():
            return gibbs_bound(self._advisor.outlook(), delta)

    def declare_classes(self, labels: Iterable[Any]) -> None:
        """Name classes before any row has them. One that is never found counts as rare."""
        with self._session.changing() as ledger:
            ledger.declare(labels)

    def rename_class(self, old: Hashable, new: Hashable) -> None:
        """Rename a class, or merge it into `new` if that is one. `old` then means `new`."""
        with self._session.changing() as ledger:
            ledger.rename(old, new)

    def audit(self, n: int) -> Ids:
        """Up to `n` random rows to label, which become pending and are never trained on.

        Teach them as usual; `audit_report` then says how good the model is.
        """
        return self._session.audit(check_integer("n", n, 0))

    def audit_report(self, confidence: float = 0.95) -> AuditReport:
        """Accuracy, recall and precision on the labelled audit rows, with confidence intervals."""
        with self._session.reading():
            return self._session.progress.audit_report(confidence)

    def likely_mistakes(self, n: int = 20) -> list[Mistake]:
        """Up to `n` labels that the others speak against, worst first. It takes ten refits."""
        n = check_integer("n", n, 0)
        with self._session.reading():
            self._advisor.sync()
            return likely_mistakes(self._advisor.trainer, n)

    def should_stop(self, rules: Rules | None = None) -> Verdict:
        """A verdict that is true if the pool is exhausted or any rule of `arpal.stopping` fires.

        By default: stabilizing predictions and margin exhaustion, or with a `target_class`,
        consecutive irrelevant answers.
        """
        with self._session.reading():
            return decide(self._rules(rules), self._session.progress)

    def batches(self, n: int, *, stop: Rules | None = None) -> Iterator[Ids]:
        """Batches of up to `n` rows, until `should_stop(stop)`. Teach each before the next."""
        n, rules = check_integer("n", n, 1), self._rules(stop)
        while not self.should_stop(rules):
            ledger = self._session.ledger
            ids = self.query(room_for(rules, ledger.n_labelled + len(ledger.pending), n))
            if not len(ids):
                return
            yield ids

    @property
    def labels(self) -> dict[int, Hashable]:
        """The label of each labelled row."""
        with self._session.reading() as ledger:
            return ledger.labels

    @property
    def pending(self) -> Ids:
        """The rows handed out and not yet answered."""
        with self._session.reading() as ledger:
            return ledger.pending

    @property
    def history(self) -> list[Answer]:
        """Every label ever given, oldest first, with its time, author and the label it replaced."""
        with self._session.reading() as ledger:
            return ledger.history()

    @property
    def stats(self) -> Stats:
        with self._session.reading() as ledger:
            advisor = self._advisor
            reranks = list(advisor.rerank_rounds)
            return Stats(
                ledger.n_labelled, advisor.n_rounds, len(reranks), reranks, dict(advisor.seconds)
            )

    @property
    def model_(self) -> Any:
        """The current model: a picklable scikit-learn estimator of raw rows that needs no pool."""
        with self._session.reading():
            return self._session.intake.estimator(self._advisor.estimator())

    def predict(self, X: Any = None) -> NDArray[Any]:
        """The label of each row of `X`, or of the pool."""
        return self._apply("predict", X)

    def decision_function(self, X: Any = None) -> NDArray[np.float64]:
        """As `model_.decision_function`, on `X` or on the pool."""
        return self._apply("decision_function", X)

    def predict_proba(self, X: Any = None) -> NDArray[np.float64]:
        """Calibrated probabilities of `model_.classes_`, for each row of `X` or of the pool."""
        with self._session.reading():
            function = self._advisor.probabilities()
        return rowwise(function, self._matrix(X), "Predicting")

    @property
    def _advisor(self) -> Advisor:
        return self._session.advisor

    def _require_numbers(self) -> None:
        if self._session.intake.features is not None:
            raise ValueError("feature feedback needs a pool of numbers; encode X first.")

    def _rules(self, given: Rules | None) -> list[StoppingRule]:
        return usual_rules(self._advisor.choices.target_class) if given is None else as_rules(given)

    def _apply(self, method: str, X: Any) -> NDArray[Any]:
        with self._session.reading():
            estimator = self._advisor.estimator()
        return rowwise(getattr(estimator, method), self._matrix(X), "Predicting")

    def _matrix(self, X: Any) -> Any:
        return self._advisor.pool.matrix if X is None else self._session.intake.matrix(X)


def default_choices(**changes: Any) -> Choices:
    """The choices of an `ActiveLearner` with these keyword arguments."""
    arguments = (ActiveLearner.__init__.__kwdefaults__ or {}) | changes
    names = inspect.signature(_checked_choices).parameters
    return _checked_choices(**{name: arguments[name] for name in names})


def _checked_choices(
    model: Any,
    strategy: str | Strategy,
    ranking: str | Ranking,
    cold_start: str | Strategy,
    target_class: Hashable | None,
    random_state: int,
) -> Choices:
    if not isinstance(target_class, Hashable):
        raise TypeError(f"target_class must be a single label, got {target_class!r}.")
    seed = check_integer("random_state", random_state, 0)
    model = checked_model(model)
    return Choices(model, strategy, Ranking.of(ranking), cold_start, target_class, seed)
