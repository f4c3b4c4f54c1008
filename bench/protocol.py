"""The paper's protocol on MNIST: 100 first labels, a pool of 50,000, 250 rounds of 10."""

import time
from typing import NamedTuple

import numpy as np

import arpal

N_FIRST, N_ROUNDS, BATCH = 100, 250, 10
N_LABELS = N_FIRST + N_ROUNDS * BATCH
CHECKPOINTS = 600, 1100, 2600
RBF = arpal.SVC(C=10)
LINEAR = arpal.SVC(kernel="linear", C=0.05)
OPTIONS = {"model": RBF, "strategy": "margin", "cold_start": "random"}


class Run(NamedTuple):
    seconds: float  # from constructing the learner to the last teach
    round_seconds: list[float]
    accuracy: dict[int, float]  # by number of labels, in percent
    n_reranks: int
    ids: np.ndarray  # in the order taught


def first_ids(data, seed):
    return np.random.default_rng(seed).choice(len(data.y), N_FIRST, replace=False)


def run(data, seed=0, checkpoints=CHECKPOINTS, n_rounds=N_ROUNDS, batch=BATCH, **options):
    ids = first_ids(data, seed)
    start = time.perf_counter()
    learner = arpal.ActiveLearner(data.X, random_state=seed, **OPTIONS | options)
    learner.teach(ids, data.y[ids])
    setup, rounds, accuracy = time.perf_counter() - start, [], {}
    for number in range(1, n_rounds + 1):
        start = time.perf_counter()
        ids = learner.query(batch)
        learner.teach(ids, data.y[ids])
        rounds.append(time.perf_counter() - start)
        if (n_labels := N_FIRST + number * batch) in checkpoints:
            accuracy[n_labels] = 100 * np.mean(learner.predict(data.X_test) == data.y_test)
    taught = np.array(list(learner.labels))
    return Run(setup + sum(rounds), rounds, accuracy, learner.stats.n_reranks, taught)


def mean_accuracy(runs, checkpoints=CHECKPOINTS):
    return " / ".join(f"{np.mean([r.accuracy[n] for r in runs]):.2f}" for n in checkpoints)
