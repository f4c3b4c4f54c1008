"""Every strategy against random labels on four data sets: accuracy per label, and time per round.

All runs of a seed share their first 60 labels, and go on in batches of 10.
"""

import json
import time
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from threadpoolctl import threadpool_limits

import arpal
import common
from strategy_runs import HUNTERS, chosen_ids, shared_auto_svc, started, teach_until

N_FIRST = 60
CHECKPOINTS = (100, 200, 300, 400)
N_TEST_ROWS = 3000


def datasets(folder):
    return {
        "MNIST": lambda: common.mnist(folder, 10_000),
        "20 Newsgroups": lambda: common.newsgroups(folder),
        "Letter": lambda: common.table(folder, "letter"),
        "Spambase": lambda: common.table(folder, "spambase"),
    }


def runs(data, names, seed, model):
    """On one thread, so that processor time is the time that a round takes."""
    X, y = data.X, data.y
    test = np.random.default_rng(0).permutation(len(data.y_test))[:N_TEST_ROWS]
    options = {"model": model, "random_state": seed, "n_threads": 1}
    first = chosen_ids(X, y, N_FIRST, strategy="random", **options)
    for name in names:
        learner, accuracy, seconds = started(X, y, first, name, **options), [], 0
        for n_labels in CHECKPOINTS:
            start = time.process_time()
            teach_until(learner, y, n_labels)
            seconds += time.process_time() - start
            accuracy.append(100 * np.mean(learner.predict(data.X_test[test]) == data.y_test[test]))
        ms = 1000 * seconds / learner.stats.n_rounds
        yield {"strategy": name, "seed": seed, "accuracy": accuracy, "ms": ms}


def gather(results, key, strategy, dataset=None):
    """One row per seed, in order."""
    chosen = [it for it in results if it["strategy"] == strategy and dataset in (None, it["data"])]
    return np.array([it[key] for it in sorted(chosen, key=lambda it: it["seed"])])


def lead(results, strategy, dataset):
    """Per seed: points of accuracy above random, averaged over the checkpoints."""
    own, random = (gather(results, "accuracy", name, dataset) for name in (strategy, "random"))
    return (own - random).mean(axis=1)


def report(results, path):
    titles = list(dict.fromkeys(it["data"] for it in results))
    overall = {
        name: np.mean([lead(results, name, title).mean() for title in titles])
        for name in {it["strategy"] for it in results}
    }
    names = sorted(overall, key=overall.get, reverse=True)

    def cell(name, title):
        last = gather(results, "accuracy", name, title)[:, -1].mean()
        return f"{last:.1f} ({lead(results, name, title).mean():+.1f})"

    common.print_table(
        f"Accuracy at {CHECKPOINTS[-1]} labels (mean lead over random at {CHECKPOINTS})",
        ["strategy", *titles, "mean lead", "ms per round"],
        (
            [
                f"`{name}`",
                *(cell(name, title) for title in titles),
                f"{overall[name]:+.1f}",
                f"{np.median(gather(results, 'ms', name)):.0f}",
            ]
            for name in names
        ),
    )
    for title in titles:
        leads = np.array([lead(results, name, title) for name in names if name != "random"])
        error = np.median(leads.std(axis=1, ddof=1)) / leads.shape[1] ** 0.5
        print(f"{title}: {leads.shape[1]} seeds; a lead's median standard error is {error:.1f}")
    plot(results, [name for name in names if name not in HUNTERS], titles).savefig(path, dpi=90)


def plot(results, names, titles):
    figure = Figure(figsize=(13, 7), layout="constrained")
    *panels, timing = figure.subplots(1, len(titles) + 1, sharey=True)
    colours = ["C1" if name == "auto" else "C0" for name in names]
    for axes, title in zip(panels, titles, strict=True):
        leads = np.array([lead(results, name, title) for name in names])
        axes.barh(names, leads.mean(axis=1), color=colours)
        axes.plot(leads, names, "k.", markersize=3)
        axes.axvline(0, color="black", linewidth=0.8)
        axes.set(title=title, xlabel="points above random")
    timing.barh(names, [np.median(gather(results, "ms", name)) for name in names], color="grey")
    timing.set(title="Time", xlabel="ms per round", ylim=(len(names), -1))
    return figure


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--strategies", nargs="+", default=arpal.strategies.names())
    parser.add_argument("--only", nargs="+", metavar="DATASET")
    parser.add_argument("--log", type=Path, help="keep each run here, and skip those it holds")
    parser.add_argument("--plot", type=Path, default=common.DOCS / "strategies.png")
    options = parser.parse_args()
    threadpool_limits(1)
    results = json.loads(options.log.read_text()) if options.log and options.log.exists() else []
    for title, load in datasets(options.data).items():
        if options.only and title not in options.only:
            continue
        data = load()
        for seed in range(options.seeds):
            done = {it["strategy"] for it in results if (it["data"], it["seed"]) == (title, seed)}
            if names := sorted({"random", *options.strategies} - done):
                for run in runs(data, names, seed, shared_auto_svc()):
                    results.append({"data": title, **run})
                    if options.log:
                        options.log.write_text(json.dumps(results))
    print(common.machine())
    report(results, options.plot)


if __name__ == "__main__":
    main()
