"""The C++ core. Its contracts are in cpp/include/arpal."""

from enum import Enum
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

MAX_CLASSES: int
MAX_FEATURES: int

def simd_targets() -> list[str]: ...
def simd_target() -> str: ...
def set_simd_target(name: str, /) -> None: ...
def release_freed_memory() -> None: ...

class Rows:
    @staticmethod
    def dense(values: NDArray[Any], /) -> Rows: ...
    @staticmethod
    def csr(
        values: NDArray[Any], columns: ArrayLike, row_starts: ArrayLike, n_features: int, /
    ) -> Rows: ...
    def select(self, ids: ArrayLike, /) -> Rows: ...
    def scaled(self, weights: ArrayLike, /) -> Rows: ...
    def slice(self, first: int, count: int, /) -> Rows: ...
    def __len__(self) -> int: ...

class Profile:
    sparse: bool
    max_squared_norm: float
    longest_row: int
    mean: NDArray[np.float64]
    variance: NDArray[np.float64]
    def __init__(
        self, mean: ArrayLike, variance: ArrayLike, max_squared_norm: float, longest_row: int, /
    ) -> None: ...

def profile(
    rows: Rows, with_hashes: bool, n_threads: int, /
) -> tuple[Profile, NDArray[np.uint64]]: ...
def nearest_neighbours(
    queries: Rows, references: Rows, k: int, n_threads: int, /
) -> tuple[NDArray[np.int64], NDArray[np.float32]]: ...
def sparse_product(
    values: NDArray[Any],
    columns: NDArray[Any],
    row_starts: NDArray[Any],
    dense: NDArray[Any],
    n_threads: int,
    /,
) -> NDArray[np.float32]: ...
def matern(
    products: NDArray[Any],
    own_norms: NDArray[Any],
    other_norms: NDArray[Any],
    linear: float,
    constant: float,
    with_decays: bool,
    /,
) -> tuple[NDArray[np.float32], NDArray[np.float32]]: ...

class KernelType(Enum):
    linear = 0
    rbf = 1
    poly = 2
    sigmoid = 3
    tanimoto = 4

class Kernel:
    type: KernelType
    gamma: float
    coef0: float
    degree: int
    def __init__(
        self, type: KernelType, gamma: float = 1.0, coef0: float = 0.0, degree: int = 3
    ) -> None: ...

class Space:
    kernel: Kernel
    n_features: int
    sparse: bool
    origin: NDArray[np.float64]
    def __init__(
        self, kernel: Kernel, n_features: int, sparse: bool, origin: ArrayLike, /
    ) -> None: ...
    @staticmethod
    def around(kernel: Kernel, profile: Profile, /) -> Space: ...

def kernel_matrix(space: Space, a: Rows, b: Rows, n_threads: int, /) -> NDArray[np.float32]: ...

class Dual:
    classes: NDArray[np.int32]
    n_support: NDArray[np.int64]
    coef: NDArray[np.float64]
    bias: NDArray[np.float64]

class Model:
    space: Space
    classes: list[int]
    def __init__(self, space: Space, support_vectors: Rows, dual: Dual, /) -> None: ...
    def support_ids(self) -> NDArray[np.int64]: ...
    def dual(self) -> Dual: ...
    def reordered(self, classes: list[int], /) -> Model: ...

class ModelProjector:
    def __init__(self, reference: Model, /) -> None: ...
    def inner_product(self, other: Model, n_threads: int, /) -> float: ...

def cosine(inner_product: float, squared_norm_a: float, squared_norm_b: float, /) -> float: ...
def model_similarity(
    a: Model,
    b: Model,
    n_threads: int,
    squared_norm_a: float | None,
    squared_norm_b: float | None,
    /,
) -> float: ...

class SolverOptions:
    def __init__(
        self, tolerance: float, max_iterations: int, cache_bytes: int, n_threads: int
    ) -> None: ...

class Solver(Enum):
    auto = 0
    libsvm = 1
    incremental = 2

def fit(
    space: Space,
    rows: Rows,
    classes: ArrayLike,
    costs: ArrayLike,
    solver: Solver,
    options: SolverOptions,
    /,
) -> tuple[Model, bool, list[int], float | None]: ...

class SvmState:
    ids: NDArray[np.int64]
    classes: NDArray[np.int32]
    costs: NDArray[np.float64]
    support_ids: NDArray[np.int64]
    dual: Dual
    squared_norms: NDArray[np.float64]

class IncrementalSvm:
    squared_norm: float
    converged: bool
    n_iterations: int
    bytes: int
    def __init__(self, space: Space, options: SolverOptions, /) -> None: ...
    def missing(
        self, ids: ArrayLike, classes: ArrayLike, costs: ArrayLike, /
    ) -> NDArray[np.int64]: ...
    def update_with(
        self, missing_rows: Rows, ids: ArrayLike, classes: ArrayLike, costs: ArrayLike, /
    ) -> None: ...
    def restore(self, rows: Rows, state: SvmState, /) -> None: ...
    def set_cache_bytes(self, cache_bytes: int, /) -> None: ...
    def state(self) -> SvmState: ...
    def model(self) -> Model: ...

def try_labels(
    svm: IncrementalSvm,
    candidates: Rows,
    rows: ArrayLike,
    codes: ArrayLike,
    rivals: ArrayLike,
    costs: ArrayLike,
    probes: Rows,
    /,
) -> tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.int64], NDArray[np.float32]]: ...
def fit_on_gram(
    gram: ArrayLike,
    starts: ArrayLike,
    rows: ArrayLike,
    bounds: ArrayLike,
    start: ArrayLike,
    options: SolverOptions,
    /,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...
def top_q(scores: NDArray[np.float32] | NDArray[np.float64], q: int) -> NDArray[np.int64]: ...

class ScoreKind(Enum):
    margin = 0
    confidence = 1
    negated_entropy = 2
    relevance = 3
    irrelevance = 4

class Score:
    def __init__(self, kind: ScoreKind, target: int, /) -> None: ...

class Output(Enum):
    pair_values = 0
    class_scores = 1
    soft_votes = 2
    winner = 3

class Scanner:
    cached_bytes: int
    def __init__(self, rows: Rows, /) -> None: ...
    def top(
        self,
        model: Model,
        score: Score,
        q: int,
        eligible: NDArray[np.bool_],
        cache_bytes: int,
        n_threads: int,
        /,
    ) -> tuple[NDArray[np.int64], NDArray[np.float32]]: ...
    def top_set(
        self,
        model: Model,
        score: Score,
        q: int,
        eligible: NDArray[np.bool_],
        cache_bytes: int,
        n_threads: int,
        /,
    ) -> NDArray[np.int64]: ...
    def scores(
        self, model: Model, score: Score, cache_bytes: int, n_threads: int, /
    ) -> NDArray[np.float32]: ...
    def evaluate(
        self, model: Model, output: Output, cache_bytes: int, n_threads: int, /
    ) -> NDArray[np.float32]: ...

class IncrementalPca:
    EXACT_FEATURES: ClassVar[int]
    sketch_rank: int
    n_samples: int
    mean: NDArray[np.float64]
    squared_deviations: NDArray[np.float64]
    summary: NDArray[np.float64]
    def partial_fit(self, rows: Rows, n_threads: int, /) -> None: ...
    def components(
        self, max_components: int, share: float, n_threads: int, /
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]: ...

class Projection:
    def __init__(self, mean: ArrayLike, axes: Rows, /) -> None: ...
    def apply(self, rows: Rows, n_threads: int, /) -> NDArray[np.float32]: ...
