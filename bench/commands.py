"""What each command costs on a 50,000-row project, beside the time to import scikit-learn."""

import itertools
import json
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import common

N_LABELS, BATCH, ROUNDS = 1000, 20, 5


def text_pool(folder, work, n_rows):
    """Each post's first half, joined to the second half of another post of its group."""
    posts = pd.read_csv(folder / "20newsgroups.csv.gz", keep_default_na=False)
    first = posts.sample(n_rows, replace=True, random_state=0).sort_values("label")
    second = [
        text
        for label, n in first.label.value_counts().sort_index().items()
        for text in posts.text[posts.label == label].sample(n, replace=True, random_state=1)
    ]
    texts = [a[: len(a) // 2] + b[len(b) // 2 :] for a, b in zip(first.text, second, strict=True)]
    pd.DataFrame({"text": texts}).to_csv(work / "pool.csv", index=False)
    return "pool.csv", first.label.to_numpy()


def table_pool(folder, work, n_rows):
    """Spambase's rows, drawn with replacement and jittered by a tenth."""
    rows = pd.read_csv(folder / "spambase.csv").sample(n_rows, replace=True, random_state=0)
    X = rows.drop(columns="label")
    X = X * np.random.default_rng(0).uniform(0.9, 1.1, X.shape)
    X.round(4).to_csv(work / "pool.csv", index=False)
    return "pool.csv", rows.label.to_numpy()


def image_pool(folder, work, n_rows):
    """MNIST as uint8; past its 60,000 rows, the same again with each shift of up to two pixels."""
    with np.load(folder / "mnist.npz") as arrays:
        images, y = arrays["X_train"].reshape(-1, 28, 28), arrays["y_train"]
    pool = np.lib.format.open_memmap(work / "pool.npy", "w+", np.uint8, (n_rows, 28, 28))
    shifts = itertools.product((0, 1, -1, 2, -2), repeat=2)
    for first, shift in zip(range(0, n_rows, len(y)), itertools.cycle(shifts)):
        pool[first : first + len(y)] = np.roll(images[: n_rows - first], shift, axis=(1, 2))
    return "pool.npy", np.resize(y, n_rows)


POOLS = {"text": text_pool, "table": table_pool, "images": image_pool}


def measure(make_pool, folder, work, n_rows):
    times = {}

    def run(name, *arguments):
        line = [sys.executable, *arguments]
        done = []
        times.setdefault(name, []).append(
            common.seconds(lambda: done.append(subprocess.check_output(line, cwd=work)))
        )
        return done[0]

    def arpal(name, *arguments):
        return json.loads(run(name, "-m", "arpal", name, "project", *arguments, "--json"))

    def label_round(n):
        path = arpal("query", "-n", str(n))["file"]
        batch = pd.read_csv(work / path)
        batch.assign(label=y[batch.arpal_row]).to_csv(work / path, index=False)
        assert arpal("teach", path)["taught"] == n

    data, y = make_pool(folder, work, n_rows)
    arpal("init", data)
    for n in (N_LABELS // 5, N_LABELS * 4 // 5, BATCH):
        label_round(n)
    del times["query"], times["teach"]
    for _ in range(ROUNDS):
        run("import", "-c", "import sklearn")
        label_round(BATCH)
    arpal("status")
    arpal("predict", "-o", "out.parquet")
    run("--help", "-m", "arpal", "--help")
    accuracy = np.mean(pd.read_parquet(work / "out.parquet").prediction == y.astype(str))
    return {name: statistics.median(values) for name, values in times.items()}, accuracy


def main():
    parser = common.parser(__doc__)
    parser.add_argument("--pools", nargs="+", choices=POOLS, default=list(POOLS))
    parser.add_argument("--rows", type=int, default=50_000)
    arguments = parser.parse_args()
    names, rows = ["teach", "query", "status", "predict", "init", "--help"], []
    for pool in arguments.pools:
        with tempfile.TemporaryDirectory() as work:
            times, accuracy = measure(POOLS[pool], arguments.data, Path(work), arguments.rows)
        ratios = [f"{times[name] / times['import']:.2f}" for name in names]
        rows.append([pool, f"{times['import']:.2f} s", *ratios, f"{accuracy:.1%}"])
    print(common.machine())
    title = f"Multiples of `import sklearn`, with {arguments.rows:,} rows and {N_LABELS:,} labels"
    common.print_table(title, ["pool", "`import sklearn`", *names, "accuracy"], rows)


if __name__ == "__main__":
    main()
