"""What one changed line gains on MNIST: SVC itself, and a round of modAL or scikit-activeml."""

import warnings
from functools import partial

import numpy as np
import sklearnex.svm
from modAL.models import ActiveLearner
from modAL.uncertainty import margin_sampling
from skactiveml.classifier import SklearnClassifier
from skactiveml.pool import UncertaintySampling
from sklearn import svm

import arpal
from arpal.adapters import modal
from arpal.adapters.skactiveml import MarginSampling
from common import machine, median_seconds, mnist, parser, print_table, seconds

SVCS = {"arpal": arpal.SVC, "intelex": sklearnex.svm.SVC, "scikit-learn": svm.SVC}
BATCH, N_LABELS, N_SCORED = 10, 1000, 4000


def estimators(data, n_rows, libraries):
    rows = []
    for task, relabel in {"10 digits": np.asarray, "odd or even": lambda y: y % 2}.items():
        X, y = data.X[:n_rows], relabel(data.y[:n_rows])
        for library in libraries:
            model, predicted = SVCS[library](C=10), []
            is_quick = n_rows <= 10_000 and library != "scikit-learn"
            timer = partial(median_seconds, repeats=3) if is_quick else seconds
            fit = timer(partial(model.fit, X, y))
            predict = timer(lambda m=model, out=predicted: out.append(m.predict(data.X_test)))
            accuracy = np.mean(predicted[0] == relabel(data.y_test))
            rows.append([task, library, f"{fit:.2f}", f"{predict:.3f}", f"{accuracy:.2%}"])
    header = ["Task", "SVC", "fit (s)", "predict (s)", "Accuracy"]
    print_table(f"{n_rows:,} rows, and 10,000 to predict", header, rows)


def modal_round(model, strategy, X, y):
    learner = ActiveLearner(model.fit(X[:N_LABELS], y[:N_LABELS]), strategy)

    def one_round():
        positions, _ = learner.query(X[N_LABELS:], n_instances=BATCH)
        known = np.r_[:N_LABELS, N_LABELS + positions]
        # What `teach` does, which itself fails on scikit-learn 1.8 and later.
        learner.estimator.fit(X[known], y[known])

    return one_round


def activeml_round(model, strategy, X, y):
    known = np.where(np.arange(len(y)) < N_LABELS, y, np.nan)
    classifier = SklearnClassifier(model, classes=range(10))
    return partial(strategy.query, X, known, clf=classifier, batch_size=BATCH)


def loops(data):
    """scikit-learn's SVC scores two samples of the pool, and the line through them is extended."""
    warnings.filterwarnings("ignore", "The `probability` parameter was deprecated")
    rows, activeml_margin = [], UncertaintySampling(method="margin_sampling")
    for name, prepare, theirs, ours in [
        ("modAL", modal_round, margin_sampling, modal.margin_sampling),
        ("scikit-activeml", activeml_round, activeml_margin, MarginSampling()),
    ]:
        short, long = (
            seconds(prepare(svm.SVC(C=10, probability=True), theirs, data.X[:end], data.y[:end]))
            for end in (N_LABELS + BATCH, N_LABELS + BATCH + N_SCORED)
        )
        before = short + (long - short) * (len(data.y) - N_LABELS - BATCH) / N_SCORED
        after = median_seconds(prepare(arpal.SVC(C=10), ours, data.X, data.y))
        rows.append([name, f"~{before:.1f}", f"{after:.3f}", f"~{before / after:.0f}"])
    title = f"One round with {N_LABELS:,} labels among {len(data.y):,} rows"
    print_table(title, ["Loop", "As it comes (s)", "With arpal (s)", "Ratio"], rows)


def solvers(data):
    rows = []
    for n_rows in (20, 50, 100, 200, 500, 1000, 2000):
        X, y = data.X[:n_rows], data.y[:n_rows]
        rows.append([n_rows])
        for labels in (y, y % 2):
            for solver in ("libsvm", "incremental"):
                fit = partial(arpal.SVC(C=10, solver=solver).fit, X, labels)
                rows[-1].append(f"{1000 * min(seconds(fit) for _ in range(15)):.2f}")
    header = ["Rows", "10 digits, LIBSVM", "arpal's", "Odd or even, LIBSVM", "arpal's"]
    print_table("SVC.fit by solver, in milliseconds", header, rows)


PARTS = {
    "svc": partial(estimators, n_rows=10_000, libraries=SVCS),
    "large": partial(estimators, n_rows=50_000, libraries=["arpal", "intelex"]),
    "loops": loops,
    "solvers": solvers,
}

if __name__ == "__main__":
    arguments = parser(__doc__)
    arguments.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    options = arguments.parse_args()
    print(machine())
    for part in options.only:
        PARTS[part](mnist(options.data))
