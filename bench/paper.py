"""Big Active Learning: speed beside the baselines, the paper's tables, primitives and memory."""

import statistics
import time

import numpy as np
from matplotlib.figure import Figure
from modAL.uncertainty import margin_sampling
from sklearn import clone, decomposition, svm

import arpal
import plain
import protocol
from arpal import Ranking, reference
from common import (
    DOCS,
    in_new_process,
    machine,
    median_seconds,
    mnist,
    parser,
    peak_bytes,
    print_table,
    seconds,
)
from protocol import BATCH, LINEAR, N_FIRST, N_LABELS, N_ROUNDS, RBF, mean_accuracy

SEEDS = range(5)

# Each run's options, and the time saved and re-ranks that the paper reports.
PAPER_RUNS = {
    "RBF": {
        "every round": ({}, "0%, 250"),
        "random": (None, "85%, 0"),
        "sigma = 0.9": ({"sigma": 0.9}, "82%, 4"),
        "sigma = 0.95": ({"sigma": 0.95}, "81%, 8"),
        "every 10": ({"every": 10}, "75%, 25"),
        "MLP": ({"layers": True}, "66%, 250"),
        "sigma = 0.9 and MLP": ({"sigma": 0.9, "layers": True}, "83%, 4"),
    },
    "linear": {
        "every round": ({}, "0%, 250"),
        "random": (None, ""),
        "sigma = 0.9": ({"sigma": 0.9}, "85%, 17"),
        "sigma = 0.95": ({"sigma": 0.95}, "81%, 34"),
    },
}


def sampled_label_counts(n_samples):
    """The labels held in the middle round of each of `n_samples` equal stretches."""
    return [N_FIRST + BATCH * int(N_ROUNDS * (i + 0.5) / n_samples) for i in range(n_samples)]


def plain_rounds(data, taught):
    """Estimates the plain loop on the labels that exact ranking took. Also returns by how much,
    under the plain loop's model, exact ranking's batches missed the true top 10."""
    loop, times, misses = plain.PlainLoop(data.X, N_LABELS), [], []
    for n in sampled_label_counts(10):
        earlier, last = taught[len(loop.ids) : n - BATCH], taught[n - BATCH : n]
        loop.add(earlier, data.y[earlier])
        start = time.perf_counter()
        loop.teach(last, data.y[last])
        margins = loop.margins()
        margins[loop.ids] = np.inf
        best = np.argpartition(margins, BATCH)[:BATCH]
        times.append(time.perf_counter() - start)
        misses.append(margins[taught[n : n + BATCH]].max() - margins[best].max())
    return N_ROUNDS * np.mean(times), max(misses)


def cached_run(data):
    loop, ids = plain.CachedLoop(data.X, N_LABELS), protocol.first_ids(data, 0)
    loop.teach(ids, data.y[ids])
    for _ in range(N_ROUNDS):
        ids = loop.query(BATCH)
        loop.teach(ids, data.y[ids])


def modal_estimate(data, taught, n_scored=1000):
    """A fit and a query of modAL's loop in three rounds, scaling the query up to the pool."""
    times = []
    for n in sampled_label_counts(3):
        model = svm.SVC(C=10, probability=True)
        start = time.perf_counter()
        model.fit(data.X[taught[:n]], data.y[taught[:n]])
        fitted = time.perf_counter()
        margin_sampling(model, data.X[:n_scored], n_instances=BATCH)
        times.append(fitted - start + (time.perf_counter() - fitted) * (len(data.y) - n) / n_scored)
    return N_ROUNDS * np.mean(times)


def speed(data):
    runs = {
        name: [protocol.run(data, seed, ranking=name) for seed in SEEDS]
        for name in ("exact", "auto")
    }
    taught = runs["exact"][0].ids
    plain_seconds, miss = plain_rounds(data, taught)
    cached_seconds = seconds(lambda: cached_run(data))

    def row(name, times, rest=("", "")):
        middle = statistics.median(times)
        spread = f" ({min(times):.2f} to {max(times):.2f})" if len(times) > 1 else ""
        ratios = (f"{baseline / middle:.3g}x" for baseline in (plain_seconds, cached_seconds))
        return [name, f"{middle:.{2 if spread else 0}f}{spread}", *ratios, *rest]

    rows = [
        row("modAL with scikit-learn's SVC (estimated)", [modal_estimate(data, taught)]),
        row("plain (estimated)", [plain_seconds]),
        row("cached", [cached_seconds]),
    ]
    for name, own in runs.items():
        reranks = f"{np.mean([run.n_reranks for run in own]):.0f}"
        rows.append(
            row(f"arpal, `{name}`", [r.seconds for r in own], (mean_accuracy(own), reranks))
        )
    header = ["Loop", "Seconds", "Over plain", "Over cached", "Accuracy", "Re-ranks"]
    print_table("Speed", header, rows)
    print(f"\nExact batches' margins exceed the plain loop's true top 10 by at most {miss:.4f}.")


def tables(data):
    figure = Figure(figsize=(10, 4), layout="constrained")
    checkpoints = range(200, N_LABELS + 1, 100)
    for axes, (kernel, arms) in zip(figure.subplots(1, 2), PAPER_RUNS.items(), strict=True):
        rows, every_round = [], None
        for name, (settings, published) in arms.items():
            run = protocol.run(
                data,
                checkpoints=checkpoints,
                model=RBF if kernel == "RBF" else LINEAR,
                strategy="random" if settings is None else "margin",
                ranking=Ranking(**settings or {}, cache=False),
            )
            every_round = every_round or run.seconds
            measured = f"{1 - run.seconds / every_round:.0%}, {run.n_reranks}"
            rows.append([name, published, measured, f"{run.seconds:.1f}", mean_accuracy([run])])
            axes.plot(checkpoints, list(run.accuracy.values()), label=name, lw=1.2)
        axes.set(title=kernel, xlabel="labels", ylabel="test accuracy (%)")
        axes.grid(alpha=0.3)
        axes.legend()
        header = ["Ranking", "Paper: saved, re-ranks", "arpal", "Seconds", "Accuracy"]
        print_table(f"{kernel}, kernel cache off", header, rows)
    figure.savefig(DOCS / "paper-curves.png", dpi=90)


def primitives(data):
    X, y = data.X, data.y
    a, b = (arpal.SVC(C=10, gamma=0.013).fit(X[:n], y[:n]) for n in (1800, 2000))
    linear = clone(LINEAR).fit(X[:2000], y[:2000])
    scores = np.random.default_rng(0).random(1_000_000, dtype=np.float32)
    rows = []
    for name, call in {
        "`margins`, RBF": lambda module: module.margins(b, X),
        "`margins`, linear": lambda module: module.margins(linear, X),
        "`top_q`, 10 of 50,000": lambda module: module.top_q(scores[:50_000], 10),
        "`top_q`, 1,000 of a million": lambda module: module.top_q(scores, 1000),
        "`model_similarity`": lambda module: module.model_similarity(a, b),
    }.items():
        ours, theirs = (median_seconds(lambda m=m, f=call: f(m), 3) for m in (arpal, reference))
        gap = np.max(np.abs(call(arpal) - call(reference)))
        rows.append(
            [
                name,
                f"{1e3 * ours:.3g}",
                f"{1e3 * theirs:.4g}",
                f"{theirs / ours:.1f}x",
                f"{gap:.0e}",
            ]
        )

    pca = arpal.IncrementalPCA(154)
    ours = median_seconds(lambda: pca.fit(X), 3)
    theirs = seconds(lambda: decomposition.IncrementalPCA(154).fit(X))
    full = decomposition.PCA(154, svd_solver="covariance_eigh").fit(X.astype(np.float64))
    gap = np.max(np.abs(pca.explained_variance_ / full.explained_variance_ - 1))
    name = "`IncrementalPCA(154)`, against scikit-learn's"
    rows.append(
        [name, f"{1e3 * ours:.0f}", f"{1e3 * theirs:.0f}", f"{theirs / ours:.1f}x", f"{gap:.0e}"]
    )
    print_table("Primitives", ["Call", "ms", "Reference ms", "Ratio", "Largest difference"], rows)


def peak_of_run(folder, ranking, limit):
    data = mnist(folder)
    protocol.run(data._replace(X=data.X[:300], y=data.y[:300]), n_rounds=1, ranking=ranking)
    return peak_bytes(lambda: protocol.run(data, 0, (), ranking=ranking, memory_bytes=limit))[0]


def memory(folder):
    rows = []
    for ranking, limit in (("auto", 80e6), ("arpal+mlp", 80e6), ("auto", 300e6), ("exact", 350e6)):
        peak = in_new_process(peak_of_run, folder, ranking, int(limit))
        rows.append(
            [f"`{ranking}`", f"{limit / 1e6:.0f}", f"{peak / 1e6:.0f}", f"{peak / limit:.0%}"]
        )
    print_table("Memory", ["Ranking", "`memory_bytes` (MB)", "Peak (MB)", "Share"], rows)


if __name__ == "__main__":
    parts = {"speed": speed, "tables": tables, "primitives": primitives, "memory": memory}
    options = parser(__doc__)
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = options.parse_args()
    print(machine())
    for part in arguments.only:
        parts[part](arguments.data if part == "memory" else mnist(arguments.data))
