"""What is worth labelling. Each strategy works under every ranking."""

from __future__ import annotations

import copy

from arpal.checks import check_choice
from arpal.scan import Score as Score
from arpal.strategies.auto import Auto
from arpal.strategies.base import Scored as Scored
from arpal.strategies.base import Shortlisted as Shortlisted
from arpal.strategies.base import Strategy as Strategy
from arpal.strategies.basic import Margin, MostIrrelevant, MostRelevant, Random
from arpal.strategies.cold_starts import Precluster, TwoStage
from arpal.strategies.committees import Committee, CommitteeEM
from arpal.strategies.diversity import (
    AngleDiversity,
    EntropyDiversity,
    InnerProductDiversity,
    KMeansPP,
)
from arpal.strategies.expected_error import ExpectedError
from arpal.strategies.k_center import KCenter
from arpal.strategies.long_term import LongTerm
from arpal.strategies.mixtures import Comb, Hybrid
from arpal.strategies.retin import Retin
from arpal.strategies.round import Round as Round
from arpal.strategies.semi_supervised import Harmonic, Transductive
from arpal.strategies.surrogates import MinBias, MinVariance, Quire
from arpal.strategies.uncertainty import DensityWeighted, Entropy, LeastConfident
from arpal.strategies.version_space import (
    DisagreementRegion,
    MaxMinMargin,
    MeanVersionSpace,
    RatioMargin,
)
from arpal.strategies.views import CoEMT, CoSVM

_KINDS: tuple[type[Strategy], ...] = (
    AngleDiversity,
    Auto,
    CoEMT,
    CoSVM,
    Comb,
    Committee,
    CommitteeEM,
    DensityWeighted,
    DisagreementRegion,
    Entropy,
    EntropyDiversity,
    ExpectedError,
    Harmonic,
    Hybrid,
    InnerProductDiversity,
    KCenter,
    KMeansPP,
    LeastConfident,
    Margin,
    MaxMinMargin,
    MeanVersionSpace,
    MinBias,
    MinVariance,
    MostIrrelevant,
    MostRelevant,
    Quire,
    Random,
    RatioMargin,
    Retin,
    Transductive,
)
_BY_NAME = {kind.name: kind for kind in _KINDS}
_COLD_KINDS: tuple[type[Strategy], ...] = (LongTerm, Precluster, Random, TwoStage)
_COLD_STARTS = {kind.name: kind for kind in _COLD_KINDS}


def names() -> list[str]:
    """The strategies that can be chosen by name."""
    return sorted(_BY_NAME)


def get(strategy: str | Strategy) -> Strategy:
    """A strategy of one's own: a new one for a name, or a copy of an object."""
    if isinstance(strategy, Strategy):
        return copy.deepcopy(strategy)
    return _BY_NAME[check_choice("strategy", strategy, names())]()


def get_cold_start(cold_start: str | Strategy) -> Strategy:
    """As `get`, for what picks the first rows."""
    if isinstance(cold_start, Strategy):
        return get(cold_start)
    return _COLD_STARTS[check_choice("cold_start", cold_start, _COLD_STARTS)]()
