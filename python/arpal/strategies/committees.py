"""Query by committee: ask where several plausible classifiers disagree."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from arpal.checks import Ids, check_integer
from arpal.geometry import Floats
from arpal.strategies.base import Scored, Shortlisted, check_size
from arpal.strategies.billiard import sample_version_space
from arpal.strategies.round import Round, entropy, softmax
from arpal.strategies.side_svms import SideSvms, unlabelled_sample
from arpal.strategies.training import training

_MAX_MEMBERS = 10_000
_MAX_BILLIARD_ROWS = 500
_EM_STEPS = 2


@dataclass
class Committee(Shortlisted):
    """The highest vote entropy, ties by margin (after Freund et al. 1997, Warmuth et al. 2003).

    Members are drawn from the version space for two classes that the SVM separates, up to 500
    labels. Otherwise they are SVMs on bootstrap samples.
    """

    name = "committee"
    needs_svm = True
    size: int = 100
    n_members: int = 16

    def __post_init__(self) -> None:
        super().__post_init__()
        self.n_members = check_integer("n_members", self.n_members, 2, _MAX_MEMBERS)

    def pick(self, round: Round, ids: Ids, n: int) -> Ids:
        # Sorted, so that equal splits of the vote tie exactly whichever classes they involve.
        shares = np.sort(self.vote_shares(round, ids), axis=1)
        return np.lexsort((round.scores(ids), -entropy(shares)))[:n]

    def vote_shares(self, round: Round, ids: Ids) -> Floats:
        """Rows x classes."""
        votes = self._billiard_votes(round, ids)
        if votes is None:
            svms = SideSvms(round, round.geometry, training(round))
            block = svms.block(ids)
            members = (svms.fit(svms.bootstrap()) for _ in range(self.n_members))
            votes = np.array([member.class_scores(block).argmax(axis=1) for member in members])
        counts = np.zeros((len(ids), len(round.trainer.model.classes)))
        np.add.at(counts, (np.arange(len(ids)), votes), 1)
        return counts / self.n_members

    def _billiard_votes(self, round: Round, ids: Ids) -> Ids | None:
        if len(round.trainer.model.classes) > 2 or len(round.labelled.ids) > _MAX_BILLIARD_ROWS:
            return None
        labelled, geometry = training(round), round.geometry
        signs = 2.0 * labelled.classes - 1
        values = round.class_scores(labelled.ids)[:, 1].astype(np.float64)
        if (signs * values <= 0).any():
            return None
        gram = geometry.kernel(labelled.ids, labelled.ids)
        coef = sample_version_space(gram, signs, values, self.n_members, round.rng)
        if coef is None:
            return None
        return (coef @ (geometry.kernel(labelled.ids, ids) + 1) > 0).astype(np.int64)


@dataclass
class CommitteeEM(Scored):
    """Dense rows on which self-trained SVMs disagree (after McCallum and Nigam 1998).

    Each member starts from a bootstrap sample and then pseudo-labels `sample` rows twice.
    """

    name = "committee_em"
    needs_svm = True
    size: int = 50
    n_members: int = 3
    sample: int = 500

    def __post_init__(self) -> None:
        super().__post_init__()
        self.n_members = check_integer("n_members", self.n_members, 2, 100)
        self.sample = check_size("sample", self.sample)

    def utility(self, round: Round, ids: Ids) -> Floats:
        unlabelled = unlabelled_sample(round, self.sample)
        svms = SideSvms(round, round.geometry, training(round), unlabelled)
        block, opinions = svms.block(ids), []
        for _ in range(self.n_members):
            counts = svms.bootstrap()
            member = svms.fit(counts)
            for _ in range(_EM_STEPS):
                member = svms.fit(counts, svms.pseudo_labels(member))
            opinions.append(softmax(member.class_scores(block)))
        return round.density(ids) * divergence(np.array(opinions))


def divergence(opinions: Floats) -> Floats:
    """The members' mean Kullback-Leibler divergence from their mean; members x rows x classes."""
    return entropy(opinions.mean(axis=0)) - entropy(opinions).mean(axis=0)
