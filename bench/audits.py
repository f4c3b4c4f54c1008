"""How often audit intervals cover the truth, and how many planted mistakes are listed."""

import numpy as np

import arpal
import common
from arpal.audit import audit_report, draw_audit

N_LABELS, AUDIT_ROWS, N_AUDITS, SEEDS = 300, 100, 400, 5


def labelled_run(X, seed, answers):
    learner = arpal.ActiveLearner(X, random_state=seed)
    for ids in learner.batches(20, stop=arpal.stopping.LabelBudget(N_LABELS)):
        learner.teach(ids, answers[ids])
    return learner


def coverage(X, y, seed):
    """Audit rows change no model, so many audits can be drawn against one."""
    learner = labelled_run(X, seed, y)
    taught = np.array(list(learner.labels))
    rest, predicted = np.setdiff1d(np.arange(len(y)), taught), learner.predict()
    classes = {code: code for code in np.unique(y)}
    right = predicted == y
    accuracy = right[rest].mean()
    recalls = {code: right[rest][y[rest] == code].mean() for code in classes}
    results = []
    for audit in range(N_AUDITS):
        ids = draw_audit(len(y), taught, AUDIT_ROWS, [seed, audit])
        report = audit_report(y[ids], predicted[ids], classes)
        covers = [p.low <= recalls[code] <= p.high for code, p in report.recall.items()]
        found = report.accuracy
        results.append(
            [found.low <= accuracy <= found.high, np.mean(covers), found.high - found.low]
        )
    return [accuracy, *np.mean(results, axis=0)]


def mistakes(X, y, seed):
    """Of the first ten labels listed, the share that is wrong, when one answer in twenty is."""
    rng, n_classes = np.random.default_rng(seed), y.max() + 1
    slips = (rng.random(len(y)) < 0.05) * rng.integers(1, n_classes, len(y))
    learner = labelled_run(X, seed, (y + slips) % n_classes)
    return np.mean([slips[mistake.id] > 0 for mistake in learner.likely_mistakes(10)])


def main():
    folder = common.parser(__doc__).parse_args().data
    pools = {
        "Spambase": common.table(folder, "spambase"),
        "Letter": common.table(folder, "letter"),
        "20 Newsgroups": common.newsgroups(folder),
        "MNIST (10,000 rows)": common.mnist(folder, 10_000),
    }
    rows = []
    for name, data in pools.items():
        y = np.unique(data.y, return_inverse=True)[1]
        runs = [[*coverage(data.X, y, seed), mistakes(data.X, y, seed)] for seed in range(SEEDS)]
        rows.append([name, *(f"{share:.1%}" for share in np.mean(runs, axis=0))])
    print(common.machine())
    title = (
        f"95% intervals from {SEEDS * N_AUDITS:,} audits of {AUDIT_ROWS} rows, at {N_LABELS} labels"
    )
    header = ["pool", "accuracy", "covers accuracy", "covers recall", "width", "listed mistakes"]
    common.print_table(title, header, rows)


if __name__ == "__main__":
    main()
