"""Every public call against the best of NumPy, scikit-learn and scikit-learn-intelex.

The shapes cover each number of rows, features and classes and each storage, and their corners.
A call that would take more than --seconds runs on fewer rows, and its time is extrapolated.
A peer is dropped once it takes longer on some of the rows than another takes on all.
"""

import argparse
import math
import statistics
import time
from typing import NamedTuple

import numpy as np
from scipy import sparse

from common import machine, print_table, seconds
from contenders import CONTENDERS

# rows, features, classes, storage
SHAPES = [
    (1_000, 10, 2, "dense"),
    (1_000, 784, 10, "uint8"),
    (1_000, 4096, 100, "dense"),
    (1_000, 4096, 2, "sparse"),
    (50_000, 10, 100, "dense"),
    (50_000, 784, 10, "dense"),
    (50_000, 784, 2, "sparse"),
    (50_000, 4096, 2, "dense"),
    (500_000, 10, 2, "uint8"),
    (500_000, 10, 10, "sparse"),
    (500_000, 784, 100, "uint8"),
    (500_000, 4096, 10, "sparse"),
]
CALLS = [
    "fit",
    "predict",
    "decision_function",
    "margins",
    "model_similarity",
    "top_q",
    "round",
    "PCA.fit",
    "PCA.partial_fit",
    "PCA.transform",
]
FIT_ROWS, N_LATENT, CHUNK = 10_000, 64, 5000
# Calls shorter than this are repeated.
QUICK_SECONDS = 0.25


class Case:
    """Overlapping classes in a latent space of falling variance, seen through noisy features."""

    n_labels = 500

    def __init__(self, n_rows, n_features, n_classes, storage):
        rng = np.random.default_rng(0)

        def normal(*shape):
            return rng.standard_normal(shape, np.float32)

        self.y = np.arange(n_rows) % n_classes
        centres = normal(n_classes, N_LATENT)
        spreads = np.arange(1, N_LATENT + 1, dtype=np.float32)[:, None] ** -0.5
        axes, noise = normal(N_LATENT, n_features) * spreads, normal(min(CHUNK, n_rows), n_features)
        chunks = []
        for first in range(0, n_rows, CHUNK):
            codes = self.y[first : first + CHUNK]
            cells = (0.6 * centres[codes] + normal(len(codes), N_LATENT)) @ axes
            cells += noise
            chunks.append(stored(cells, storage))
        self.X = sparse.vstack(chunks, "csr") if storage == "sparse" else np.vstack(chunks)
        sample = sparse.csr_array(self.X[: self.n_labels]).toarray()
        self.parameters = {"C": 10, "gamma": 1 / float(sample.var(axis=0).sum())}
        self.n_components = min(50, n_features // 2)
        self.scores = rng.random(n_rows, np.float32)

    def fitted(self, svc, n_more=0):
        n_labels = self.n_labels + n_more
        return svc(**self.parameters).fit(self.X[:n_labels], self.y[:n_labels])


def stored(cells, storage):
    if storage == "uint8":
        cells *= 12
        cells += 100
        return cells.clip(0, 255, out=cells).astype(np.uint8)
    if storage == "sparse":
        # The largest cells: 2% of them, and three a row at least.
        cut = np.float32(statistics.NormalDist(0, 2.7).inv_cdf(1 - max(0.02, 3 / cells.shape[1])))
        rows, columns = np.divmod(kept := np.flatnonzero(cells > cut), cells.shape[1])
        places = rows.astype(np.int32), columns.astype(np.int32)
        return sparse.csr_array((cells.ravel()[kept] - cut, places), cells.shape)
    return cells


class Timing(NamedTuple):
    seconds: float
    mark: str  # "~" for an extrapolation, ">" for a peer that was dropped.
    first_result: object

    def __str__(self):
        return f"{self.mark}{1000 * self.seconds:.{3 if self.seconds < 0.01 else 0}f}"


def timing(prepare, X, limit, is_quadratic, to_beat):
    """On four times as many rows each time, until it has all or the next would pass the limit."""
    n_rows, results = X.shape[0], []
    sizes = [*(size for size in (1000 * 4**step for step in range(5)) if size < n_rows), n_rows]
    times = []
    for at, size in enumerate(sizes):
        if times and times[-1] > to_beat:
            return Timing(times[-1], ">", results[0])
        if at >= 2 and extrapolated(sizes, times, size, is_quadratic) > limit:
            return Timing(extrapolated(sizes, times, n_rows, is_quadratic), "~", results[0])
        call = prepare(head(X, size))
        first = seconds(lambda call=call: results.append(call()))
        repeats = min(9 if size == n_rows else 1, int(QUICK_SECONDS / first))
        times.append(statistics.median_low([first, *(seconds(call) for _ in range(repeats))]))
        del results[1:]
    return Timing(times[-1], "", results[0])


def head(X, n_rows):
    return X[:n_rows] if n_rows < X.shape[0] else X


def extrapolated(sizes, times, size, is_quadratic):
    """Through the last two times: a line, which keeps fixed costs fixed, or a power up to 2."""
    (small, large), (short, long) = sizes[: len(times)][-2:], times[-2:]
    if is_quadratic:
        return long * (size / large) ** np.clip(math.log(long / short, large / small), 1, 2)
    return long + max(0, long - short) * (size - large) / (large - small)


def check_agreement(name, ours, theirs):
    """On the first 1,000 rows. A component's sign, and order among near equals, are arbitrary."""
    if name == "round":
        return
    if name == "PCA.transform":
        ours, theirs = np.square(ours).sum(), np.square(theirs).sum()
    if name == "fit":
        ours, theirs = np.sum(ours), np.sum(theirs)
    if np.mean(np.isclose(ours, theirs, rtol=0.05, atol=0.01)) < 0.98:
        raise AssertionError(f"{name} disagrees with a peer: {ours} against {theirs}")


def measure(shape, names, libraries, limit):
    case, timings = Case(*shape), {name: {} for name in names}
    for library in libraries:
        calls = CONTENDERS[library](case)
        time.sleep(0.15)  # Until the threads of the library before have stopped spinning.
        for name in filter(calls.__contains__, names):
            X = head(case.X, {"fit": FIT_ROWS, "model_similarity": 1}.get(name, shape[0]))
            peers = list(timings[name].values())[1:]
            to_beat = min((peer.seconds for peer in peers), default=math.inf)
            is_fit = name == "fit"
            timings[name][library] = timing(
                calls[name], X, limit * (5 if is_fit else 1), is_fit, to_beat
            )
    return timings


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shapes", type=int, nargs="+", default=range(len(SHAPES)))
    parser.add_argument("--calls", nargs="+", choices=CALLS, default=CALLS)
    parser.add_argument(
        "--peers", nargs="*", choices=list(CONTENDERS)[1:], default=list(CONTENDERS)[1:]
    )
    parser.add_argument(
        "--seconds", type=float, default=QUICK_SECONDS, help="five times that for a fit"
    )
    options = parser.parse_args()
    print(machine())
    summary = []
    for shape in (SHAPES[number] for number in options.shapes):
        title, rows = "{:,} x {:,}, {} classes, {}".format(*shape), []
        timings = measure(shape, options.calls, ["arpal", *options.peers], options.seconds)
        for name, by_library in timings.items():
            ours, *peers = by_library.values()
            for peer in peers:
                check_agreement(name, ours.first_result, peer.first_result)
            best = min(peers, key=lambda peer: peer.seconds, default=ours)
            ratio = f"{ours.mark or best.mark}{best.seconds / ours.seconds:.1f}"
            rows.append([name, *(by_library.get(library, "") for library in CONTENDERS), ratio])
        print_table(f"{title}: milliseconds", ["Call", *CONTENDERS, "Ratio"], rows)
        summary.append([title, *(row[-1] for row in rows)])
    print_table("The best peer's time over arpal's", ["Rows x features", *options.calls], summary)


if __name__ == "__main__":
    main()
