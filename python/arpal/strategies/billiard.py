"""Classifiers drawn uniformly from the version space, by bouncing a ball inside it.

Weight vectors lie on a sphere, and each labelled row is a wall that they must stay in front of
(after Ruján 1997).
"""

from __future__ import annotations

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
        self._walls = walls
        self._rng = rng
        self.position = position

    def travel(self, distance: float, max_bounces: int) -> float:
        """Along great circles from a new random direction. Returns the distance covered."""
        position = self.position / np.linalg.norm(self.position)
        heading = self._rng.standard_normal(len(position))
        heading -= (heading @ position) * position
        heading /= np.linalg.norm(heading)
        covered = 0.0
        for _ in range(max_bounces):
            times = np.arctan2(np.maximum(self._walls @ position, 0), -(self._walls @ heading))
            wall = times.argmin()
            time = min(times[wall], distance - covered)
            cos, sin = math.cos(time), math.sin(time)
            position, heading = position * cos + heading * sin, heading * cos - position * sin
            covered += time
            if time < times[wall]:
                break
            heading -= 2 * (self._walls[wall] @ heading) * self._walls[wall]
        self.position = position
        return covered
