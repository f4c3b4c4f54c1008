import copy

import numpy as np
import pytest
from scipy import sparse
from scipy.special import softmax

import arpal
from arpal import _core, reference
from arpal.ranking.layers import layer_count, layer_sizes, variance_shares
from arpal.scan import Score
from arpal.subspace import principal_subspace
from loops import KERNELS, RANKINGS, blobs, label, svc_learner

X, y = blobs(9000, n_features=12, n_classes=5)
# Wide enough for a cached scan to round the rows themselves.
WIDE = X[:3000] @ np.random.default_rng(0).normal(0, 0.1, (12, 96))


def started(ranking, pool=X, labels=y, **options):
    learner = svc_learner(pool, ranking=ranking, **options)
    learner.teach(np.arange(30), labels[:30])
    return learner


def true_margins(learner, pool=X):
    margins = reference.margins(learner.model_, pool)
    margins[list(learner.labels)] = np.inf
    return margins


@pytest.mark.parametrize("kernel", [*KERNELS, "tanimoto"])
def test_exact_batches_are_the_true_top_rows_in_order(kernel):
    learner = started("exact", model=arpal.SVC(kernel=kernel, C=3))
    for _ in range(8):
        margins = true_margins(learner)
        (batch,) = label(learner, y, 1)
        np.testing.assert_allclose(margins[batch], np.sort(margins)[:10], atol=1e-4)
        label(learner, y, 4)


@pytest.mark.parametrize("kind", ["margin", "confidence", "negated_entropy", "relevance"])
@pytest.mark.parametrize("C", [1, 1e4])
@pytest.mark.parametrize(
    "pool",
    [X[:3000], X[:3000] > 0, WIDE, WIDE.round(1).clip(min=0)],
    ids=["continuous", "few values", "wide", "wide with few values"],
)
def test_the_16_bit_cache_returns_what_full_precision_does(kind, C, pool):
    learner = started("exact", pool, model=arpal.SVC(C=C, gamma=0.02))
    rows, score = _core.Rows.dense(pool.astype(np.float32)), Score(kind, 2).native()
    cached, everything = _core.Scanner(rows), np.ones(len(pool), bool)
    for _ in range(25):
        label(learner, y, 1)
        model = learner._advisor.trainer.model
        expected = arpal.top_q(_core.Scanner(rows).scores(model, score, 0, 1), 40)
        np.testing.assert_array_equal(
            cached.top(model, score, 40, everything, 2**27, 2)[0], expected
        )
        found = cached.top_set(model, score, 40, everything, 2**27, 2)
        np.testing.assert_array_equal(found, np.sort(expected))
    assert cached.cached_bytes > 0


def test_scores_follow_their_definitions():
    learner = started("exact")
    model, scanner = learner._advisor.trainer.model, _core.Scanner(_core.Rows.dense(X[:300]))
    f = scanner.evaluate(model, _core.Output.class_scores, 0, 1)
    p = softmax(f, axis=1)
    for kind, expected in {
        "margin": reference.margins(learner.model_, X[:300]),
        "confidence": p.max(axis=1),
        "negated_entropy": (p * np.log(p)).sum(axis=1),
        "relevance": -f[:, 3],
        "irrelevance": f[:, 3],
    }.items():
        scores = scanner.scores(model, Score(kind, 3).native(), 0, 1)
        np.testing.assert_allclose(scores, expected, atol=1e-5)


@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_arpal_keeps_its_ranking_until_the_similarity_falls_below_sigma(kernel):
    learner = started(arpal.Ranking(sigma=0.8), model=arpal.SVC(kernel=kernel))
    ranked_by, expected_rounds = None, []
    for number in range(30):
        model = learner.model_
        if ranked_by is None or reference.model_similarity(ranked_by, model) < 0.8:
            ranked_by, stale_margins = model, true_margins(learner)
            expected_rounds.append(number)
        (batch,) = label(learner, y, 1)
        np.testing.assert_allclose(stale_margins[batch], np.sort(stale_margins)[:10], atol=1e-4)
        stale_margins[batch] = np.inf
    assert learner.stats.rerank_rounds == expected_rounds
    assert 1 < len(expected_rounds) < 15


def test_a_fixed_interval():
    learner = started(arpal.Ranking(every=4))
    label(learner, y, 10)
    assert learner.stats.rerank_rounds == [0, 4, 8]


def test_a_ranking_that_has_run_out_is_made_again():
    learner = started(arpal.Ranking(sigma=0, layers=True))
    batches = label(learner, y, 12)
    assert learner.stats.n_reranks > 1
    assert len(np.unique(batches)) == 120


@pytest.mark.parametrize("ranking", [arpal.Ranking(sigma=0), arpal.Ranking(every=99), "auto"])
def test_a_new_class_forces_a_rerank(ranking):
    learner = started(ranking)
    label(learner, y, 30)
    learner.teach(learner.query(1), ["new"])
    learner.query(1)
    assert learner.stats.rerank_rounds[-1] == 31


def test_auto_reranks_after_a_correction_or_undo_and_seldom_otherwise():
    learner = started("auto")
    label(learner, y, 40)
    assert learner.stats.n_reranks < 20
    for change in (lambda: learner.teach([0], [1]), learner.undo):
        change()
        learner.query(1)
        assert learner.stats.rerank_rounds[-1] == learner.stats.n_rounds - 1


def test_the_papers_layers_on_mnist():
    assert layer_count(50_000) == 4
    assert variance_shares(4) == pytest.approx([0.65, 0.75, 0.85, 0.95])
    assert layer_sizes(50_000, 4, minimum=10) == [1155, 693, 231]
    assert layer_sizes(50_000, 4, minimum=700) == [1155, 700, 700]


@pytest.mark.parametrize("ranking", RANKINGS)
@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_every_ranking_asks_near_the_boundary(ranking, layout):
    learner = started(ranking, layout(X))
    label(learner, y, 15)
    margins = arpal.margins(copy.copy(learner.model_), X)
    assert margins[learner.query(10)].mean() < 0.4 * margins.mean()


@pytest.mark.parametrize("ranking", RANKINGS)
def test_every_ranking_empties_the_pool(ranking):
    learner = svc_learner(X[:83], ranking=ranking)
    batches = label(learner, y, 10)
    assert [len(batch) for batch in batches] == [10] * 8 + [3, 0]
    assert sorted(learner.labels) == list(range(83))


@pytest.mark.parametrize("layout", [np.asarray, sparse.csr_array])
def test_wide_subspaces_match_an_exact_pca(layout):
    rng = np.random.default_rng(0)
    sample = np.zeros((300, 3000))
    sample[:, ::7] = rng.random((300, 5)) ** 3 @ rng.random((5, 429))
    subspace = principal_subspace(layout(sample), 4, 1)
    expected = reference.IncrementalPCA(4).fit(sample[:, ::7])
    np.testing.assert_allclose(subspace.shares, expected.explained_variance_ratio_, rtol=1e-3)
    np.testing.assert_allclose(
        np.abs(subspace(layout(sample))), np.abs(expected.transform(sample[:, ::7])), atol=1e-2
    )
