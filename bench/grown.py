"""MNIST grown by small shifts and rotations into a uint8 memmap."""

import numpy as np
from scipy import sparse

from common import Data

N_ORIGINALS, CHUNK = 50_000, 2000


def moving(rng):
    """A matrix that turns a digit by up to 12 degrees and shifts it by up to 2 pixels."""
    angle, shift = np.radians(rng.uniform(-12, 12)), rng.uniform(-2, 2, (2, 1))
    turn = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    sources = turn @ (np.indices((28, 28)).reshape(2, -1) - 13.5) + 13.5 + shift
    rows, columns = (1 - np.abs(axis[:, None] - np.arange(28)) for axis in sources)
    weights = rows.clip(min=0)[:, :, None] * columns.clip(min=0)[:, None, :]
    return sparse.csr_array(weights.reshape(784, 784).astype(np.float32))


def grown(folder, scratch, n_rows):
    """The first `n_rows` of one endless sequence. The file is made once, and kept in `scratch`."""
    with np.load(folder / "mnist.npz") as arrays:
        X, y = arrays["X_train"][:N_ORIGINALS], arrays["y_train"][:N_ORIGINALS]
        test = arrays["X_test"], arrays["y_test"]
    path = scratch / f"mnist-{n_rows}.npy"
    if not path.exists():
        partial, rng = path.with_suffix(".partial"), np.random.default_rng(0)
        out = np.lib.format.open_memmap(partial, "w+", np.uint8, (n_rows, 784))
        chunks = [np.ascontiguousarray(part.T, np.float32) for part in np.split(X, len(X) // CHUNK)]
        for index, first in enumerate(range(0, n_rows, CHUNK)):
            moved = (moving(rng) @ chunks[index % len(chunks)] + np.float32(0.5)).astype(np.uint8)
            out[first : first + CHUNK] = moved.T[: n_rows - first]
        out.flush()
        partial.rename(path)
    return Data(np.load(path, mmap_mode="r"), np.resize(y, n_rows), *test)
