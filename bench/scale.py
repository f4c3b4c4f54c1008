"""Large pools: growth to ten million rows, rare classes, layers, many labels and Dask."""

import statistics
import time
from pathlib import Path

import numpy as np

import arpal
import plain
import protocol
from arpal.ranking import Ranker
from arpal.ranking.layers import Layers, layer_count
from arpal.ranking.request import Request
from arpal.scan import MARGIN
from common import (
    Data,
    in_new_process,
    machine,
    median_seconds,
    mnist,
    parser,
    peak_bytes,
    print_table,
    seconds,
)
from grown import grown

MILLION = 1_000_000


def plain_seconds_per_row(folder):
    """On float32 rows in memory, which spares the baseline the disk and the conversion."""
    data = mnist(folder)
    return median_seconds(plain.scan_at(data.X, data.y)) / len(data.y)


def measured_run(make_data, arguments, options):
    data = make_data(*arguments)
    return peak_bytes(lambda: protocol.run(data, **options), "RssAnon")


def growth(folder, scratch):
    per_row, rows = plain_seconds_per_row(folder), []
    for n_rows in (100_000, MILLION, 10 * MILLION):
        grown(folder, scratch, n_rows)
        peak, run = in_new_process(measured_run, grown, (folder, scratch, n_rows), {})
        scan, rounds = per_row * n_rows, run.round_seconds
        median = statistics.median(rounds)
        rows.append(
            [
                f"{n_rows:,}",
                f"{scan:.2f}",
                f"{run.seconds:.1f} ({run.seconds / scan:.2f} scans)",
                f"{run.seconds - sum(rounds[1:]):.1f}",
                f"{1e3 * median:.1f} (1/{scan / median:,.0f} scan)",
                f"{1e3 * max(rounds[1:]):.0f}",
                f"{peak / 1e6:.0f}",
            ]
        )
    header = ["Rows", "Plain scan (s)", "Whole run (s)", "Set-up and first round (s)"]
    print_table("Growth", [*header, "Median round (ms)", "Worst later (ms)", "Peak (MB)"], rows)


def accuracy(folder, scratch, seeds=range(3)):
    data, rows = grown(folder, scratch, MILLION), []
    for ranking in ("auto", "arpal+mlp", "exact"):
        runs = [protocol.run(data, seed, ranking=ranking) for seed in seeds]
        last = ", ".join(f"{run.accuracy[protocol.N_LABELS]:.2f}" for run in runs)
        rows.append([f"`{ranking}`", protocol.mean_accuracy(runs), last])
    print_table("A million rows", ["Ranking", "Mean accuracy", "Last, by seed"], rows)


def rare_class(folder, scratch):
    import rare  # Late, since faiss loads a second BLAS.

    rare.compare(grown(folder, scratch, 2 * MILLION))


def layers(folder, scratch, n_true=100):
    """Along a run under `auto`: how many of the true top rows each way of ranking still holds."""
    for data in (mnist(folder), grown(folder, scratch, MILLION)):
        learner = arpal.ActiveLearner(data.X, **protocol.OPTIONS)
        ids, found, stack = protocol.first_ids(data, 0), {}, None
        for number in range(protocol.N_ROUNDS):
            learner.teach(ids, data.y[ids])
            if number % 25 == 12:
                round = learner._advisor.outlook()
                request = Request(MARGIN, n_true, round.eligible, protocol.BATCH, number)
                margins = np.where(round.eligible, arpal.margins(learner.model_, data.X), np.inf)
                truth = arpal.top_q(margins, n_true)
                stack = stack or Layers(round.trainer, layer_count(len(data.y)), 0)
                held = {f"layer {i + 2}": it for i, it in enumerate(stack.passed(request, n_true))}
                fresh = Ranker(round.trainer, arpal.Ranking.of("auto"), [])
                held["`auto`, on re-ranking"] = fresh.shortlist(request)
                held["`auto`, between re-ranks"] = round.shortlist(n_true)
                for name, rows in held.items():
                    found.setdefault(name, []).append((len(rows), np.isin(truth, rows).mean()))
            ids = learner.query(protocol.BATCH)
        means = {name: np.mean(pairs, axis=0) for name, pairs in found.items()}
        rows = [[name, f"{size:,.0f}", f"{share:.0%}"] for name, (size, share) in means.items()]
        print_table(f"{len(data.y):,} rows", ["Held by", "Rows", f"Of the top {n_true}"], rows)


def embeddings(n_rows, n_classes=200, n_features=768):
    """Synthetic unit vectors: overlapping classes in 64 latent dimensions, plus noise."""
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=n_rows + 5000)
    latent = rng.normal(size=(n_classes, 64))[y] + 1.5 * rng.normal(size=(len(y), 64))
    X = latent.astype(np.float32) @ rng.standard_normal((64, n_features), np.float32)
    X += 5 * rng.standard_normal(X.shape, np.float32)
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    return Data(X[:n_rows], y[:n_rows], X[n_rows:], y[n_rows:])


def many_labels(folder, scratch):
    defaults = {"model": None, "strategy": "auto"}
    digits, vectors = (grown, (folder, scratch, MILLION)), (embeddings, (100_000,))
    rows = []
    for name, data, options in (
        ("Grown MNIST, `SVC`", digits, {}),
        ("Grown MNIST, `SVC`, 1 GB", digits, {"memory_bytes": 10**9}),
        ("Grown MNIST, defaults", digits, defaults),
        ("200 classes, `SVC`", vectors, {}),
        ("200 classes, defaults", vectors, defaults),
    ):
        options = {**options, "n_rounds": 20, "batch": 1000, "checkpoints": [20_100]}
        peak, run = in_new_process(measured_run, *data, options)
        means = (np.mean(part) for part in np.split(np.array(run.round_seconds), 4))
        by_quarter = " / ".join(f"{mean:.1f}" for mean in means)
        worst, last = max(run.round_seconds), run.accuracy[20_100]
        rows.append([name, by_quarter, f"{worst:.1f}", f"{peak / 1e6:,.0f}", f"{last:.1f}"])
    header = ["Pool and model", "Mean round, by 5,000 labels (s)", "Worst (s)", "Peak (MB)"]
    print_table("20,000 labels in batches of 1,000", [*header, "Accuracy"], rows)


def dask_scan(data, n_workers):
    import dask.array as da
    from distributed import Client, LocalCluster, wait

    path, ids = data.X.filename, np.arange(1100)

    def read(block_info):
        return np.array(np.load(path, mmap_mode="r")[slice(*block_info[None]["array-location"][0])])

    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with LocalCluster(n_workers=n_workers, **options) as cluster, Client(cluster):
        chunks = (len(data.y) // 16,) * 16, data.X.shape[1:]
        X = da.map_blocks(read, chunks=chunks, meta=np.empty((0, 0), np.uint8)).persist()
        wait(X)
        start = time.perf_counter()
        learner = arpal.ActiveLearner(X, **protocol.OPTIONS, ranking="exact")
        setup = time.perf_counter() - start
        learner.teach(ids, data.y[ids])
        scan = statistics.median(seconds(lambda: learner.query(10)) for _ in range(3))
        return setup, scan, len(learner.model_.support_)


def dask(folder, scratch):
    data = grown(folder, scratch, MILLION)
    runs = {n_workers: dask_scan(data, n_workers) for n_workers in (1, 2)}
    rows = [
        [n, f"{setup:.2f}", n_support, f"{scan:.2f}", f"{runs[1][1] / scan:.2f}x"]
        for n, (setup, scan, n_support) in runs.items()
    ]
    header = ["Workers", "Set-up (s)", "Support vectors", "Scan (s)", "Speed-up"]
    print_table("A million rows on Dask", header, rows)


if __name__ == "__main__":
    parts = {f.__name__: f for f in (growth, accuracy, rare_class, layers, many_labels, dask)}
    options = parser(__doc__)
    options.add_argument("scratch", type=Path, help="a folder for 10 GB of generated pools")
    options.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = options.parse_args()
    print(machine())
    for part in arguments.only:
        parts[part](arguments.data, arguments.scratch)
