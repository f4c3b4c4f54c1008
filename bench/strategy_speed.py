"""What each strategy costs on MNIST around 1,000 labels: a round, or one very large batch.

The unit is one scan of 50,000 rows at 1,000 support vectors by the plain NumPy loop. A round is a
query of 10 rows, their labels and the retraining; those from 900 to 1,100 labels are averaged.
"""

import statistics
import time
from pathlib import Path

import arpal
import common
import grown
import plain
from strategy_runs import chosen_ids, play_round, shared_auto_svc, started

N_FIRST, N_ROUNDS = 890, 20
BATCH_SIZES = 500, 5000, 50_000
SVC = arpal.SVC(C=10)


def first_ids(X, y):
    """Those that margin sampling picks, most of which are support vectors."""
    return chosen_ids(X, y, N_FIRST, model=SVC, strategy="margin", cold_start="random")


def round_seconds(X, y, first, name, model):
    """The first round, which trains from nothing and has no cache, and the mean of the rest."""
    learner = started(X, y, first, name, model=model)
    time.sleep(0.1)
    cold, *later = [common.seconds(lambda: play_round(learner, y)) for _ in range(1 + N_ROUNDS)]
    return cold, statistics.mean(later)


def rounds(options, X, y, scan):
    parity, auto_svc = y % 2, shared_auto_svc()
    first, first_of_parity = first_ids(X, y), first_ids(X, parity)

    def row(name):
        cold, ten = round_seconds(X, y, first, name, SVC)
        _, two = round_seconds(X, parity, first_of_parity, name, SVC)
        _, default = round_seconds(X, y, first, name, auto_svc)
        return f"`{name}`", *(f"{seconds / scan:.2f}" for seconds in (ten, two, default, cold))

    header = ["strategy", "SVC", "SVC, odd or even", "AutoSVC", "SVC, first round"]
    common.print_table("Scans per round, 50,000 rows", header, map(row, options.strategies))


def million(options, X, y, scan):
    X, y, _, _ = grown.grown(options.data, options.scratch, 1_000_000)
    small = X[:50_000], y[:50_000]
    first = first_ids(*small)

    def row(name):
        _, few = round_seconds(*small, first, name, SVC)
        cold, many = round_seconds(X, y, first, name, SVC)
        return f"`{name}`", f"{many / scan:.2f}", f"{many / few:.1f}x", f"{cold / scan:.1f}"

    header = ["strategy", "scans", "against its first 50,000 rows", "first round, scans"]
    common.print_table("A round on a million rows", header, map(row, options.strategies))


def batches(options, X, y, scan):
    X, y, _, _ = grown.grown(options.data, options.scratch, options.rows)
    first = first_ids(X[:50_000], y[:50_000])

    def row(name):
        learner, cells = started(X, y, first, name, model=SVC), []
        play_round(learner, y)
        for size in BATCH_SIZES:
            cells.append(f"{common.seconds(lambda size=size: learner.query(size)):.2f}")
            learner.release(learner.pending)
        return f"`{name}`", *cells

    common.print_table(
        f"Seconds for one batch from {options.rows:,} rows",
        ["strategy", *(f"{size:,}" for size in BATCH_SIZES)],
        map(row, options.strategies),
    )


def main():
    parts = {part.__name__: part for part in (rounds, million, batches)}
    parser = common.parser(__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("--scratch", type=Path, default=Path(), help="where grown pools are kept")
    parser.add_argument("--rows", type=int, default=2_000_000, help="of the pool, for batches")
    parser.add_argument("--strategies", nargs="+", default=arpal.strategies.names())
    options = parser.parse_args()
    X, y, _, _ = common.mnist(options.data, 50_000)
    plain_scan = plain.scan_at(X, y)
    scan = min(common.seconds(plain_scan) for _ in range(7))  # Noise must not flatter the rest.
    print(f"{common.machine()}\nOne plain scan: {1000 * scan:.0f} ms")
    parts[options.part](options, X, y, scan)


if __name__ == "__main__":
    main()
