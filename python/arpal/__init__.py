"""Pool-based active learning with SVMs: which rows to label next."""

from __future__ import annotations

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from arpal import reference as reference
    from arpal import stopping as stopping
    from arpal import strategies as strategies
    from arpal.auto.estimator import AutoSVC as AutoSVC
    from arpal.learner import ActiveLearner as ActiveLearner
    from arpal.pca import IncrementalPCA as IncrementalPCA
    from arpal.pca_subspace import PCASubspace as PCASubspace
    from arpal.primitives import margins as margins
    from arpal.primitives import model_similarity as model_similarity
    from arpal.primitives import top_q as top_q
    from arpal.ranking import Ranking as Ranking
    from arpal.simulation import simulate as simulate
    from arpal.svc import SVC as SVC

# Imported on first use, so that the command line starts without NumPy or scikit-learn.
_MODULE_OF = {
    "ActiveLearner": "learner",
    "AutoSVC": "auto.estimator",
    "IncrementalPCA": "pca",
    "PCASubspace": "pca_subspace",
    "Ranking": "ranking",
    "SVC": "svc",
    "margins": "primitives",
    "model_similarity": "primitives",
    "reference": "reference",
    "simulate": "simulation",
    "stopping": "stopping",
    "strategies": "strategies",
    "top_q": "primitives",
}

__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("arpal")
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'arpal' has no attribute {name!r}")
    module = import_module(f"arpal.{_MODULE_OF[name]}")
    globals()[name] = module if name == _MODULE_OF[name] else getattr(module, name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted(__all__)
