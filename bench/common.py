"""What the benchmarks share: data sets, timing, and how results are printed."""

import argparse
import os
import platform
import statistics
import time
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor, wait
from importlib.metadata import version
from itertools import chain
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from threadpoolctl import threadpool_info

from arpal import _core

DOCS = Path(__file__).parents[1] / "docs"


class Data(NamedTuple):
    X: object
    y: np.ndarray
    X_test: object
    y_test: np.ndarray


def parser(description):
    result = argparse.ArgumentParser(description=description)
    result.add_argument("data", type=Path, help="the folder described in docs/benchmarks.md")
    return result


def mnist(folder, n_rows=50_100):
    with np.load(folder / "mnist.npz") as arrays:
        return Data(
            arrays["X_train"][:n_rows] / np.float32(255),
            arrays["y_train"][:n_rows],
            arrays["X_test"] / np.float32(255),
            arrays["y_test"],
        )


def newsgroups(folder):
    posts = pd.read_csv(folder / "20newsgroups.csv.gz", keep_default_na=False)
    train, test = posts[posts.split == "train"], posts[posts.split != "train"]
    words = TfidfVectorizer(sublinear_tf=True, min_df=2)
    return Data(
        words.fit_transform(train.text),
        train.label.to_numpy(),
        words.transform(test.text),
        test.label.to_numpy(),
    )


def table(folder, name):
    """Letter or Spambase: shuffled, with a quarter held out."""
    rows = pd.read_csv(folder / f"{name}.csv").sample(frac=1, random_state=0)
    X, y = rows.drop(columns="label").to_numpy(np.float64), rows.label.to_numpy()
    cut = 3 * len(y) // 4
    return Data(X[:cut], y[:cut], X[cut:], y[cut:])


def seconds(function):
    start = time.perf_counter()
    function()
    return time.perf_counter() - start


def median_seconds(function, repeats=5):
    """After one warm-up call, and a pause in which an earlier call's BLAS threads stop spinning."""
    time.sleep(0.2)
    function()
    return statistics.median(seconds(function) for _ in range(repeats))


def machine():
    cpu = platform.processor() or platform.machine()
    if (info := Path("/proc/cpuinfo")).exists():
        names = [line for line in info.read_text().splitlines() if line.startswith("model name")]
        cpu = names[0].split(": ")[1] if names else cpu
    blas = next(pool for pool in threadpool_info() if pool["user_api"] == "blas")
    return (
        f"{cpu}, {os.cpu_count()} cores, {_core.simd_target()}; "
        f"{blas['internal_api']} ({blas.get('architecture')}, {blas['num_threads']} threads); "
        f"NumPy {version('numpy')}, scikit-learn {version('scikit-learn')}"
    )


def print_table(title, header, rows):
    """As Markdown, ready for the docs."""
    print(f"\n{title}\n")
    for cells in chain([header, ["---"] * len(header)], rows):
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def in_new_process(function, *arguments):
    """A fresh process has no freed memory to reuse unseen."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(function, *arguments).result()


def peak_bytes(function, field="VmRSS"):
    """How far one of /proc/self/status's memory figures rose during a call, and its result.

    RssAnon leaves out mapped files. It is sampled every millisecond, on Linux only.
    """

    def current():
        status = Path("/proc/self/status").read_text()
        return 1024 * int(status.split(f"{field}:")[1].split()[0])

    before = current()
    with ThreadPoolExecutor(1) as thread:
        call, peak = thread.submit(function), before
        while not wait([call], timeout=0.001).done:
            peak = max(peak, current())
    return peak - before, call.result()
