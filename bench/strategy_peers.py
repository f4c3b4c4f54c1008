"""Each strategy beside the same one in modAL, scikit-activeml and libact.

Both sides get the same pool, first labels, kernel and C. Time is processor time on one thread for
the whole loop, set-up and training included. Accuracy is that of one scikit-learn SVC fitted on the
labels each side chose. For libact 0.1.6 to build, set LIBACT_BUILD_HINTSVM=0 and
LIBACT_BUILD_VARIANCE_REDUCTION=0.
"""

import logging
import time
import warnings
from functools import partial
from typing import NamedTuple
from unittest import mock

import numpy as np
from modAL import density, disagreement, models, uncertainty
from skactiveml import pool as skactiveml
from skactiveml.classifier import SklearnClassifier
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

import arpal
import common
import plain

N_MEMBERS = 16


class Task(NamedTuple):
    data: str
    n_rows: int
    n_first: int
    n_rounds: int
    batch_size: int
    n_seeds: int  # fewer where a peer is slow or picks the same rows


class Run:
    """One loop's data and the ids labelled so far."""

    def __init__(self, X, y, task, seed):
        self.rng = np.random.default_rng(seed)
        rows = self.rng.permutation(len(y))[: task.n_rows]
        self.X, self.y, self.seed, self.n = X[rows], y[rows], seed, task.batch_size
        self.gamma, self.classes = plain.scale_gamma(self.X), np.unique(y)
        self.ids = np.union1d(np.unique(self.y, return_index=True)[1], range(task.n_first))

    def svc(self, **options):
        return SVC(C=10, gamma=self.gamma, random_state=self.seed, **options)

    def fitted(self, ids=None, **options):
        ids = self.ids if ids is None else ids
        return self.svc(**options).fit(self.X[ids], self.y[ids])

    def members(self):
        by_class = [self.ids[self.y[self.ids] == label] for label in self.classes]
        for _ in range(N_MEMBERS):
            yield np.concatenate([self.rng.choice(ids, len(ids)) for ids in by_class])

    @property
    def open(self):
        return np.setdiff1d(range(len(self.y)), self.ids)

    @property
    def known(self):
        labels = np.full(len(self.y), np.nan)
        labels[self.ids] = self.y[self.ids]
        return labels


# Each of these takes a Run and returns a function that gives the next batch.


def ours(name, run):
    model = arpal.SVC(C=10, gamma=run.gamma)
    learner = arpal.ActiveLearner(
        run.X, model=model, strategy=name, random_state=run.seed, n_threads=1
    )

    def query():
        new = run.ids[learner.stats.n_labelled :]
        learner.teach(new, run.y[new])
        return learner.query(run.n)

    return query


def modal(function, run):
    # Its `teach` fails on scikit-learn 1.8 and later, so its strategies get fitted models.
    def query():
        learner = models.ActiveLearner(run.fitted(probability=True))
        learner.X_training, learner.y_training = run.X[run.ids], run.y[run.ids]
        return run.open[function(learner, run.X[run.open], n_instances=run.n)[0]]

    return query


def modal_expected_error(run):
    with mock.patch.object(np, "float", float, create=True):  # An alias that NumPy has dropped.
        from modAL.expected_error import expected_error_reduction

    return modal(partial(expected_error_reduction, loss="log"), run)


def modal_committee(run):
    def query():
        members = [models.ActiveLearner(run.fitted(ids)) for ids in run.members()]
        committee, rows = models.Committee(members), run.X[run.open]
        return run.open[disagreement.vote_entropy_sampling(committee, rows, run.n)[0]]

    return query


def modal_density(run):
    densities = density.information_density(run.X, "cosine")

    def query():
        doubt = uncertainty.classifier_uncertainty(run.fitted(probability=True), run.X[run.open])
        return run.open[np.argsort(-doubt * densities[run.open])[: run.n]]

    return query


def activeml(kind, run, **options):
    strategy = kind(random_state=run.seed, **options)
    model = SklearnClassifier(run.svc(probability=True), classes=run.classes)
    models = {} if kind in (skactiveml.CoreSet, skactiveml.Quire) else {"clf": model}
    return lambda: strategy.query(run.X, run.known, batch_size=run.n, **models)


def activeml_quire(run):
    return activeml(skactiveml.Quire, run, classes=run.classes, metric_dict={"gamma": run.gamma})


def activeml_committee(run):
    strategy = skactiveml.QueryByCommittee("vote_entropy", random_state=run.seed)

    def query():
        members = [
            SklearnClassifier(run.svc(), classes=run.classes).fit(run.X[ids], run.y[ids])
            for ids in run.members()
        ]
        return strategy.query(run.X, run.known, members, fit_ensemble=False, batch_size=run.n)

    return query


def libact(method, run):
    from libact import models, query_strategies
    from libact.base.dataset import Dataset

    # QUIRE wants labels of -1 and 1.
    labels = (2 * run.y - 1 if method == "quire" else run.y).tolist()
    known = set(run.ids.tolist())
    # Its density weighting fails on single precision.
    rows = run.X.astype(np.float64)
    dataset = Dataset(rows, [y if row in known else None for row, y in enumerate(labels)])
    if method == "quire":
        strategy = query_strategies.QUIRE(dataset, gamma=run.gamma)
    elif method == "committee":
        members = [models.SklearnAdapter(run.svc()) for _ in range(N_MEMBERS)]
        strategy = query_strategies.QueryByCommittee(dataset, models=members, random_state=run.seed)
    else:
        model = models.SklearnProbaAdapter(run.svc(probability=True))
        # Of its scores only entropy is positive, as a product with density needs.
        doubt = "entropy" if method == "density" else method
        strategy = query_strategies.UncertaintySampling(dataset, model=model, method=doubt)
        if method == "density":
            strategy = query_strategies.DensityWeightedMeta(
                dataset, strategy, random_state=run.seed
            )

    def query():
        if run.n == 1:
            ids = np.array([strategy.make_query()])
        else:  # It has no batches, so take its best scores.
            rows, scores = np.array(list(strategy._get_scores())).T
            ids = rows[np.argsort(-scores)[: run.n]].astype(int)
        for row in ids:
            dataset.update(row, labels[row])
        return ids

    return query


def uncertainty_peers(function, activeml_method, libact_method):
    return {
        "modAL": partial(modal, function),
        "scikit-activeml": partial(
            activeml, skactiveml.UncertaintySampling, method=activeml_method
        ),
        "libact": partial(libact, libact_method),
    }


DIGITS = Task("mnist", 5000, 50, 10, 10, 10)
CASES = [
    ("margin", DIGITS, uncertainty_peers(uncertainty.margin_sampling, "margin_sampling", "sm")),
    (
        "least_confident",
        DIGITS,
        uncertainty_peers(uncertainty.uncertainty_sampling, "least_confident", "lc"),
    ),
    ("entropy", DIGITS, uncertainty_peers(uncertainty.entropy_sampling, "entropy", "entropy")),
    (
        "density_weighted",
        DIGITS._replace(n_seeds=3),
        {"modAL": modal_density, "libact": partial(libact, "density")},
    ),
    (
        "kmeans_pp",
        DIGITS._replace(n_seeds=3),
        {"scikit-activeml": partial(activeml, skactiveml.Badge)},
    ),
    (
        "k_center",
        Task("mnist", 20_000, 50, 10, 10, 3),
        {"scikit-activeml": partial(activeml, skactiveml.CoreSet)},
    ),
    (
        "committee",
        Task("mnist", 2000, 50, 5, 10, 6),
        {"modAL": modal_committee, "scikit-activeml": activeml_committee},
    ),
    ("committee", Task("spambase", 3000, 20, 15, 1, 10), {"libact": partial(libact, "committee")}),
    (
        "expected_error",
        Task("spambase", 200, 20, 4, 5, 8),
        {
            "modAL": modal_expected_error,
            "scikit-activeml": partial(activeml, skactiveml.MonteCarloEER, method="log_loss"),
        },
    ),
    (
        "quire",
        Task("spambase", 400, 20, 15, 1, 3),
        {"scikit-activeml": activeml_quire, "libact": partial(libact, "quire")},
    ),
]


def measure(make, data, task, seed):
    run = Run(data.X, data.y, task, seed)
    start = time.process_time()
    query = make(run)
    for _ in range(task.n_rounds):
        run.ids = np.append(run.ids, query())
    seconds = time.process_time() - start
    return seconds, 100 * run.fitted().score(data.X_test[:2000], data.y_test[:2000])


def rows(datasets, names):
    for name, task, peers in CASES:
        if name not in names:
            continue
        data, seeds = datasets[task.data], range(task.n_seeds)
        measure(partial(ours, name), data, task._replace(n_rounds=1), 0)  # Lazy imports.
        own = np.array([measure(partial(ours, name), data, task, seed) for seed in seeds])
        for peer, make in peers.items():
            theirs = np.array([measure(make, data, task, seed) for seed in seeds])
            gains = own[:, 1] - theirs[:, 1]
            yield (
                f"`{name}`",
                peer,
                f"{task.data}, {task.n_rows:,}",
                f"{task.n_first} + {task.n_rounds} x {task.batch_size}",
                len(seeds),
                f"{np.median(theirs[:, 0]):.1f}",
                f"{np.median(theirs[:, 0]) / np.median(own[:, 0]):.0f}x",
                f"{own[:, 1].mean():.1f}",
                f"{gains.mean():+.1f} ± {gains.std(ddof=1) / len(seeds) ** 0.5:.1f}",
            )


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--strategies", nargs="+", default=[name for name, _, _ in CASES])
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable()
    threadpool_limits(1)
    X, y, X_test, y_test = common.table(options.data, "spambase")
    scaler, spam = StandardScaler().fit(np.log1p(X)), y[0]
    datasets = {
        "mnist": common.mnist(options.data),
        "spambase": common.Data(
            scaler.transform(np.log1p(X)),
            (y == spam).astype(int),
            scaler.transform(np.log1p(X_test)),
            (y_test == spam).astype(int),
        ),
    }
    print(common.machine())
    common.print_table(
        "Medians of seconds; mean accuracy, and its lead over the peer's with the standard error",
        ["strategy", "peer", "pool", "labels", "seeds", "peer, s", "speed", "accuracy", "lead"],
        rows(datasets, options.strategies),
    )


if __name__ == "__main__":
    main()
