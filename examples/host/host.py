"""The loop of host.cpp through the Python API. It prints the same picks."""

import numpy as np

import arpal

# The numbers that std::minstd_rand draws.
draws = np.array([pow(48271, i + 1, 2**31 - 1) for i in range(5000 * 8)])
X = (draws % 1024 / 1024).astype(np.float32).reshape(5000, 8)
y = (X[:, 0] > X[:, 1]).astype(int) + (X[:, 2] > 0.5)

model = arpal.SVC(C=10, gamma=0.5)
learner = arpal.ActiveLearner(
    X, model=model, strategy="margin", ranking="arpal", cold_start="random"
)
learner.declare_classes([0, 1, 2])
learner.teach(range(20), y[:20])
for round in range(30):
    ids = learner.query(10)
    learner.teach(ids, y[ids])
    print(*["rerank"] * (round in learner.stats.rerank_rounds), *ids)
