"""Float64 NumPy versions of what the core computes, written apart from arpal.reference."""

from itertools import combinations

import numpy as np
from scipy.spatial.distance import cdist


def gram(kernel, a, b, gamma=1.0, coef0=0.0, degree=3):
    a, b = np.asarray(a, np.float64), np.asarray(b, np.float64)
    if kernel == "rbf":
        return np.exp(-gamma * cdist(a, b, "sqeuclidean"))
    dots = a @ b.T
    if kernel == "tanimoto":
        union = cdist(a, b, "sqeuclidean") + dots
        return np.divide(dots, union, out=np.ones_like(dots), where=union > 0)
    if kernel == "linear":
        return dots
    return (gamma * dots + coef0) ** degree if kernel == "poly" else np.tanh(gamma * dots + coef0)


def dual_objectives(svc):
    """Sum of alpha - |w|^2 / 2 for each pair of classes, which the solvers maximise."""
    vectors = svc.support_vectors_
    values = gram(svc.kernel, vectors, vectors, svc._gamma, svc.coef0, svc.degree)
    owner = np.repeat(np.arange(len(svc.classes_)), svc.n_support_)
    objectives = []
    for a, b in combinations(range(len(svc.classes_)), 2):
        coef = np.where(owner == a, svc.dual_coef_[b - 1], (owner == b) * svc.dual_coef_[a])
        objectives.append(np.abs(coef).sum() - coef @ values @ coef / 2)
    return np.array(objectives)
