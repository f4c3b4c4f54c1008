"""Classifiers drawn uniformly from the version space, by bouncing a ball inside it.

Weight vectors lie on a sphere, and each labelled row is a wall that they must stay in front of
(after Ruján 1997).
"""

from __future__ import annotations

import cmath
import math

import numpy as np
from numpy.typing import NDArray

from arpal.geometry import Floats

_BURN_IN_BOUNCES = 200
_MAX_FLIGHTS_APART = 40
# A ball caught in a corner would bounce for ever without getting anywhere.
_MAX_BOUNCES = 1000


def sample_version_space(
    gram: NDArray[np.float32],
    signs: Floats,
    values: Floats,
    n_members: int,
    rng: np.random.Generator,
) -> Floats | None:
    """Coefficients, members x rows: a member's value at x is `coef @ (k(rows, x) + 1)`.

    `values` are those of a starting classifier on the rows. The result is None if that classifier
    is not inside the version space.
    """
    eigenvalues, vectors = np.linalg.eigh(gram.astype(np.float64) + 1)
    is_real = eigenvalues > 1e-6 * eigenvalues[-1]  # the rest is single-precision noise
    roots, vectors = np.sqrt(eigenvalues[is_real]), vectors[:, is_real]
    walls, inverse = signs[:, None] * vectors * roots, (vectors / roots).T
    position = inverse @ values
    if len(position) < 2 or (walls @ position <= 0).any():
        return None
    ball = _Ball(walls / np.linalg.norm(walls, axis=1, keepdims=True), position, rng)
    reach = _MAX_FLIGHTS_APART * ball.travel(math.inf, _BURN_IN_BOUNCES) / _BURN_IN_BOUNCES
    members = np.empty((n_members, len(position)))
    for member in members:
        ball.travel(rng.uniform(0, reach), _MAX_BOUNCES)
        member[:] = ball.position
    return members @ inverse


class _Ball:
    def __init__(self, walls: Floats, position: Floats, rng: np.random.Generator) -> None:
        # The axes are followed like walls that are never hit, which gives the position.
        self._normals = np.vstack([walls, np.eye(len(position))])
        self._reflections = 2 * walls @ self._normals.T
        self._rng = rng
        self.position = position

    def travel(self, distance: float, max_bounces: int) -> float:
        """Along great circles from a new random direction. Returns the distance covered."""
        position = self.position / np.linalg.norm(self.position)
        heading = self._rng.standard_normal(len(position))
        heading -= (heading @ position) * position
        heading /= np.linalg.norm(heading)
        # Per wall: the speed towards it, plus i times the height above it. Flying turns these
        # numbers, so the angle of each is the time until its wall is hit.
        state = 1j * (self._normals @ position) - self._normals @ heading
        n_walls, speeds, covered = len(self._reflections), state.real, 0.0
        heights, approaches = state.imag[:n_walls], speeds[:n_walls]
        for _ in range(max_bounces):
            times = np.arctan2(np.abs(heights), approaches)
            wall = times.argmin()
            time = min(hit := times.item(wall), distance - covered)
            state *= cmath.rect(1, -time)
            covered += time
            if time < hit:
                break
            speeds -= speeds[wall] * self._reflections[wall]
        self.position = state.imag[n_walls:]
        return covered
