"""The settings that users choose among."""

from __future__ import annotations

from dataclasses import dataclass, fields

from arpal.checks import check_choice, check_integer, check_number

_MAX_LAYERS = 16


@dataclass(frozen=True)
class Ranking:
    """When the pool is ranked again, and how. With no arguments: fully, every round.

    Whatever the settings, a new class, new features or a ranking that has run out force a re-rank.

    Parameters
    ----------
    sigma : float, optional
        ARPAL: keep the ranking until the similarity between the current model and the one that
        made it falls below this.
    every : int, optional
        Keep the ranking for at most this many rounds.
    layers : bool or int
        Rank through the multi-layer pool: True for the paper's ceil(ln m / 3) layers, or a count.
    adaptive : bool
        What "auto" does: score a shortlist afresh each round, and re-rank when the scores of a
        fixed sample have drifted. Not combined with the settings above.
    index : {"exact", "approximate"}, optional
        Split the pool into k-means cells, and scan those that can hold the best rows, or else the
        most promising 50,000 rows. It pays in few dimensions. Not combined with layers or adaptive.
    cache : bool
        Keep kernel values between scans of the pool. It changes the time, never the picks.
    """

    sigma: float | None = None
    every: int | None = None
    layers: bool | int = False
    adaptive: bool = False
    index: str | None = None
    cache: bool = True

    def __post_init__(self) -> None:
        # Stored as plain Python values, which project files can hold.
        plain = vars(self)
        if self.sigma is not None:
            plain["sigma"] = check_number("sigma", self.sigma, at_least=0, at_most=1)
        if self.every is not None:
            plain["every"] = check_integer("every", self.every, 1)
        if self.layers is not None and not isinstance(self.layers, bool):
            plain["layers"] = check_integer("layers", self.layers, 1, _MAX_LAYERS)
        for name in ("adaptive", "cache"):
            if not isinstance(plain[name], bool):
                raise TypeError(f"{name} must be True or False, got {plain[name]!r}.")
        if self.adaptive and (self.keeps_order or self.layers):
            raise ValueError("adaptive=True cannot be combined with sigma, every or layers.")
        if self.index is not None:
            check_choice("index", self.index, ("exact", "approximate"))
            if self.layers or self.adaptive:
                raise ValueError("index cannot be combined with layers or adaptive=True.")

    @classmethod
    def of(cls, ranking: str | Ranking) -> Ranking:
        if isinstance(ranking, Ranking):
            return ranking
        return NAMED_RANKINGS[check_choice("ranking", ranking, NAMED_RANKINGS)]

    @property
    def keeps_order(self) -> bool:
        return self.sigma is not None or self.every is not None

    @property
    def name(self) -> str:
        for name, ranking in NAMED_RANKINGS.items():
            if ranking.changes == self.changes:
                return name
        return self.changes

    @property
    def changes(self) -> str:
        """The settings that differ from the defaults. Unlike ==, it tells layers=1 from True."""
        return ", ".join(
            f"{field.name}={getattr(self, field.name)}"
            for field in fields(self)
            if getattr(self, field.name) is not field.default
        )


NAMED_RANKINGS = {
    "auto": Ranking(adaptive=True),
    "exact": Ranking(),
    "arpal": Ranking(sigma=0.9),
    "mlp": Ranking(layers=True),
    "arpal+mlp": Ranking(sigma=0.9, layers=True),
    "cluster_index": Ranking(index="exact"),
}
