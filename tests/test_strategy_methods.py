"""Each strategy against a case worked by hand, or against a plain restatement of its rule."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse, special, stats
from scipy.spatial.distance import cdist
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel

import arpal
from arpal import strategies as s
from arpal.strategies import committees, diversity, mixtures, semi_supervised, side_svms, trials
from arpal.strategies.training import training
from arpal.strategies.version_space import refit_margins
from loops import blobs, label, svc_learner

LINE = [-0.9, 0.1, 0.5, 3]
TWINS = [(0.01, 1, 0), (0.02, 1, 0), (0.1, 0, 1)]
EVERY_ROW = np.arange(4)


def hard_margin(pool, negative, positive, strategy="margin"):
    """A linear learner whose first rows are `pool`, taught one row of each class."""
    X = np.array([*pool, negative, positive], dtype=float).reshape(len(pool) + 2, -1)
    learner = svc_learner(X, model=arpal.SVC(kernel="linear", C=1000), strategy=strategy)
    learner.teach([len(pool), len(pool) + 1], [False, True])
    return learner


def line(strategy="margin"):
    return hard_margin(LINE, -1, 1, strategy)


def twins(strategy):
    return hard_margin(TWINS, (-1, 0, 0), (1, 0, 0), strategy)


def taught(X, y, n_labelled, strategy="margin", **parameters):
    model = arpal.SVC(**{"C": 10, "gamma": 0.1, "tol": 1e-6, **parameters})
    learner = svc_learner(X, model=model, strategy=strategy)
    learner.teach(range(n_labelled), y[:n_labelled])
    return learner


def round_of(learner):
    advisor = learner._advisor
    labelled = advisor.sync()
    eligible = np.ones(advisor.pool.n_rows, dtype=bool)
    eligible[labelled.ids] = False
    return advisor.round(1, eligible, labelled)


def class_scores(X, y, rows, **parameters):
    """By scikit-learn."""
    model = svm.SVC(C=10, gamma=0.1, tol=1e-6, decision_function_shape="ovo")
    values = model.fit(X, y, **parameters).decision_function(rows)
    n_classes = len(model.classes_)
    if n_classes == 2:
        return np.column_stack([-values, values])
    table = np.full((len(rows), n_classes, n_classes), np.inf)
    first, second = np.triu_indices(n_classes, k=1)
    table[:, first, second], table[:, second, first] = values, -values
    return table.min(axis=2)


@pytest.mark.parametrize(
    ("name", "rule"),
    [("least_confident", lambda p: p.max(axis=1)), ("entropy", lambda p: -stats.entropy(p.T))],
)
def test_probability_rules(name, rule):
    X, y = blobs(300, n_classes=4)
    p = special.softmax(class_scores(X[:40], y[:40], X[40:]), axis=1)
    assert taught(X, y, 40, name).query(8).tolist() == (40 + np.argsort(rule(p))[:8]).tolist()
    assert line(name).query(4).tolist() == [1, 2, 0, 3]
    worked = rule(np.array([[0.5, 0.25, 0.25], [0.45, 0.45, 0.1]]))
    assert worked.argmin() == (name == "least_confident")


def test_refit_margins_on_the_line():
    round = round_of(line())
    assert refit_margins(round, EVERY_ROW)[0][2] == pytest.approx([0.75, 0.25], abs=1e-2)
    assert s.RatioMargin().utility(round, EVERY_ROW)[1:3] == pytest.approx(
        [9 / 11, 1 / 3], abs=1e-2
    )
    assert s.MeanVersionSpace().utility(round, EVERY_ROW)[2] == pytest.approx(-0.616, abs=1e-2)
    for name in ("max_min_margin", "ratio_margin", "mean_version_space"):
        assert line(name).query(1).tolist() == [1]


@pytest.mark.parametrize("memory_bytes", [None, 1000])
def test_trials_match_fits_from_scratch(memory_bytes):
    X, y = blobs(70, spread=2)
    learner = svc_learner(X, model=arpal.SVC(C=2, gamma=0.1, tol=1e-6), memory_bytes=memory_bytes)
    learner.teach(range(50), [*y[:49], 0])
    learner.teach([49], [y[49]])  # A correction leaves an unused slot.
    before, ids = learner.decision_function(), np.arange(50, 60)
    own, rivals = ids % 3, (ids + 1) % 3
    tried = trials.try_labels(round_of(learner), ids, own, rivals, np.arange(70))
    for i, row in enumerate(ids):
        pair = np.flatnonzero(np.isin(y[:50], [own[i], rivals[i]]))
        signs = np.where(y[pair] == own[i], 1, -1)
        old = svm.SVC(C=2, gamma=0.1, tol=1e-6).fit(X[pair], signs)
        new = svm.SVC(C=2, gamma=0.1, tol=1e-6).fit(X[[*pair, row]], [*signs, 1])
        values, coef = new.decision_function(X), new.dual_coef_[0]
        slack = np.maximum(0, 1 - np.append(signs, 1) * values[[*pair, row]]).sum()
        norm = coef @ rbf_kernel(new.support_vectors_, gamma=0.1) @ coef
        assert tried.objectives[i] == pytest.approx(norm / 2 + 2 * slack, abs=1e-3)
        assert tried.probe_values[i] == pytest.approx(values, abs=1e-3)
        assert tried.own_values[i] == pytest.approx(values[row], abs=1e-3)
        errors = [np.count_nonzero(it.predict(X[pair]) != signs) for it in (old, new)]
        assert tried.added_errors[i] == errors[1] - errors[0]
    np.testing.assert_array_equal(learner.decision_function(), before)


def test_disagreement_region_on_the_line():
    assert sorted(s.DisagreementRegion().select(round_of(line()), 4)) == [0, 1, 2]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_expected_error_matches_retraining(n_classes):
    X, y = blobs(20, n_classes=n_classes)
    expected = []
    for row in range(10, 20):
        p = special.softmax(class_scores(X[:10], y[:10], X[[row]])[0])
        top = np.argsort(-p)[:2]
        after = [class_scores(X[[*range(10), row]], [*y[:10], c], X) for c in top]
        entropies = stats.entropy(special.softmax(after, axis=2), axis=2).mean(axis=1)
        expected.append(-p[top] @ entropies / p[top].sum())
    utility = s.ExpectedError().utility(round_of(taught(X, y, 10)), np.arange(10, 20))
    assert utility == pytest.approx(expected, abs=1e-4)


def test_billiard_members_are_uniform_in_the_version_space():
    shares = s.Committee(n_members=2000).vote_shares(round_of(line()), np.array([2, 4, 5]))
    # The members' angles are uniform within 45 degrees of w, and x = 0.5 cuts at atan(0.5).
    assert shares[0, 1] == pytest.approx(0.5 + np.arctan(0.5) / (np.pi / 2), abs=0.04)
    assert shares[1:].tolist() == [[1, 0], [0, 1]]


def test_a_bootstrap_committee_asks_where_the_vote_is_split():
    X, y = blobs(400)
    learner = taught(X, y, 30, s.Committee(size=400))
    shares = s.Committee().vote_shares(round_of(learner), np.arange(30, 400))
    split = stats.entropy(shares.T)
    assert split.min() == 0
    assert split[learner.query(5) - 30] == pytest.approx(np.sort(split)[::-1][:5])


def test_side_svms_match_weighted_fits():
    X, y = blobs(90, n_classes=4)
    round = round_of(taught(X, y, 40))
    svms = side_svms.SideSvms(round, round.geometry, training(round), np.arange(40, 60))
    counts = svms.bootstrap()
    assert np.bincount(y[:40], counts).tolist() == [10] * 4
    assert counts.max() > 1
    p = special.softmax(class_scores(X[:40], y[:40], X[40:60]), axis=1)
    weights = np.append(counts, 0.1 * p.max(axis=1))
    kept, labels = np.flatnonzero(weights), np.append(y[:40], p.argmax(axis=1))
    expected = class_scores(X[kept], labels[kept], X, sample_weight=weights[kept])
    member = svms.fit(counts, svms.pseudo_labels(svms.fit()))
    assert svms.class_scores(member, np.arange(90)) == pytest.approx(expected, abs=1e-3)


def test_side_models_learn_from_a_bounded_sample_with_every_class(monkeypatch):
    monkeypatch.setattr("arpal.strategies.training.MAX_TRAINING_ROWS", 50)
    X, y = blobs(400, spread=0.3)
    y[299] = 3
    round = round_of(taught(X, y, 300))
    labelled = training(round)
    assert len(labelled.ids) == 50
    assert labelled.classes.tolist() == y[labelled.ids].tolist()
    assert {299, *round.trainer.model.support_ids()} <= set(labelled.ids)


def test_committee_em_divergence():
    assert committees.divergence(np.array([[[1.0, 0]], [[0, 1.0]]])) == pytest.approx(np.log(2))
    opinions = np.random.default_rng(0).dirichlet(np.ones(4), (3, 5))
    expected = special.rel_entr(opinions, opinions.mean(axis=0)).sum(axis=2).mean(axis=0)
    assert committees.divergence(opinions) == pytest.approx(expected)


@pytest.mark.parametrize(
    "name", ["angle_diversity", "inner_product_diversity", "entropy_diversity"]
)
def test_diversity_passes_over_a_twin(name):
    assert twins(name).query(2).tolist() == [0, 2]


def test_angle_diversity_options():
    assert twins(s.AngleDiversity(weight=1)).query(2).tolist() == [0, 1]
    pool = [(0.01, 0.01), (0.2, 5)]  # The first is nearer the boundary, and at 45 degrees to L.
    for include_labelled in (False, True):
        strategy = s.AngleDiversity(include_labelled=include_labelled)
        assert hard_margin(pool, (-1, 0), (1, 0), strategy).query(1).tolist() == [include_labelled]


def test_batch_entropy_of_the_twins():
    batch = diversity.BatchEntropy(round_of(twins("margin")), np.arange(3), 2)
    batch.add(0)
    assert batch.with_each()[2] == pytest.approx(0.219, abs=1e-3)


def test_kmeans_pp_takes_one_of_each_value():
    round = round_of(hard_margin(np.repeat([0.1, 0.5, 3], 10), -1, 1))
    for seed in range(20):
        kinds = s.KMeansPP().select(replace(round, rng=np.random.default_rng(seed)), 3) // 10
        assert kinds[0] == 1
        assert sorted(kinds) == [0, 1, 2]


def test_retin_slides_its_window():
    learner = hard_margin(np.arange(54.5, -100, -1), -1, 1, "retin")
    first = learner.query(10)
    assert first.tolist() == list(range(50, 60))
    learner.teach(first, [True] * 8 + [False] * 2)
    assert learner.query(10).tolist() == list(range(72, 82))  # Place 62, and ten rows are gone.
    assert learner._advisor.strategy.state()["start"] == 62


VIEWS_POOL = [(0.1, 0.1), (3, -1), (3, 3)]


@pytest.mark.parametrize("views", [None, [[1], [0]]])
def test_co_svm_asks_where_views_contradict(views):
    learner = hard_margin(VIEWS_POOL, (-1, -1), (1, 1), s.CoSVM(views=views))
    assert learner.query(2).tolist() == [1, 0]


def test_co_emt_views_teach_each_other(monkeypatch):
    received, fit = [], side_svms.SideSvms.fit

    def spy(self, counts=1, pseudo=None):
        received.append(pseudo)
        return fit(self, counts, pseudo)

    learner = hard_margin(VIEWS_POOL, (-1, -1), (1, 1), "co_emt")
    assert s.CoSVM().class_scores(round_of(learner), np.array([1]))[1].argmax() == 0
    monkeypatch.setattr(side_svms.SideSvms, "fit", spy)
    learner.query(1)
    assert len(received) == 7
    assert received[1][0].tolist() == [1, 1, 1]


def test_views_are_checked_before_any_label():
    with pytest.raises(ValueError, match="at least two"):
        s.CoSVM(views=[[0, 1]])
    with pytest.raises(ValueError, match="exactly two"):
        s.CoEMT(views=[[0], [1], [2]])
    with pytest.raises(ValueError, match="one column"):
        line("co_svm")
    with pytest.raises(ValueError, match="column 3"):
        twins(s.CoSVM(views=[[0], [3]]))


def test_hybrid_on_the_line():
    assert line("hybrid").query(2).tolist() == [1, 3]


def test_hybrid_keeps_credits_between_rounds():
    strategy = s.Hybrid({"most_relevant": 3, "most_irrelevant": 1})
    learner = hard_margin(np.arange(2.0, 22), -1, 1, strategy)
    assert [learner.query(1)[0] for _ in range(8)] == [19, 18, 0, 17, 16, 15, 1, 14]


def test_most_irrelevant_on_the_line():
    assert line("most_irrelevant").query(1).tolist() == [0]


class Prefers(s.Scored):
    def utility(self, round, ids):
        return ids == self.size - 1


def test_comb_rewards_the_expert_that_was_followed(monkeypatch):
    learner = hard_margin([0.1, 0.2], -1, 1, s.Comb(experts=[Prefers(1), Prefers(2)]))
    monkeypatch.setattr(mixtures, "_balance", lambda round: len(round.labelled.ids) - 2.0)
    (row,) = learner.query(1)
    learner.teach([row], [True])
    learner.query(1)
    weights = np.exp(learner._advisor.strategy.state()["log_weights"])
    assert [weights[row], weights[1 - row]] == pytest.approx([np.exp(0.2), 1])


def test_transductive_moves_the_boundary_into_the_gap():
    learner = hard_margin([-2, -0.5, 2, 3], -3, 1)
    assert learner.decision_function([[-1]]) == pytest.approx(0, abs=1e-2)

    def boundary(strategy):
        at_2, at_3 = strategy.values(round_of(learner), np.array([2, 3]))[:, 1]
        return 2 - at_2 / (at_3 - at_2)

    assert boundary(s.Transductive()) == pytest.approx(0.25, abs=1e-2)
    assert boundary(s.Transductive(target_share=0.75)) == pytest.approx(-1.25, abs=1e-2)


def test_transductive_swaps_only_pairs_that_gain():
    signs = np.array([1.0, 1, 1, -1, -1, -1])
    assert semi_supervised._swap(signs, np.array([0.9, 1.5, 5, 1.2, 0.4, -1])) == 1
    assert signs.tolist() == [1, 1, -1, 1, -1, -1]


def test_harmonic_solution_on_a_chain():
    weights = np.zeros((6, 6))
    weights[[0, 2, 3, 4], [2, 3, 4, 1]] = 1  # The ends come first, and node 5 is cut off.
    shares = semi_supervised.harmonic_solution(sparse.csr_array(weights + weights.T), np.arange(2))
    assert shares[:, 1] == pytest.approx([0.25, 0.5, 0.75, 0.5], abs=1e-6)


def test_harmonic_matches_a_dense_solve():
    X, y = blobs(120)
    distances = 2 - 2 * rbf_kernel(X, gamma=0.1) + np.diag(np.full(120, np.inf))
    is_edge = distances <= np.sort(distances, axis=1)[:, [9]]
    weights = np.exp(-distances / distances[is_edge].mean()) * (is_edge | is_edge.T)
    laplacian = np.diag(weights.sum(axis=1)) - weights
    spread = np.linalg.solve(laplacian[15:, 15:], weights[15:, :15] @ np.eye(3)[y[:15]])
    blend = np.sort(spread + special.softmax(class_scores(X[:15], y[:15], X[15:]), axis=1)) / 2
    utility = s.Harmonic().utility(round_of(taught(X, y, 15)), np.arange(15, 120))
    assert utility == pytest.approx(blend[:, 1] - blend[:, 2], abs=1e-4)


@pytest.fixture(params=[2, 3])
def ridge_case(request):
    """A round on 15 rows of which 6 are labelled, their kernel matrix, and the targets."""
    X, y = blobs(15, n_classes=request.param)
    round, ids = round_of(taught(X, y, 6)), np.arange(15)
    targets = np.where(y[:6, None] == np.arange(request.param), 1.0, -1.0)
    return round, round.kernel(ids, ids).astype(np.float64), targets


def smoother(K, rows):
    return K[:, rows] @ np.linalg.inv(K[np.ix_(rows, rows)] + np.eye(len(rows)))


def assert_costs_follow(strategy, round, oracle):
    """Before any pick, and after each of two."""
    costs, add = strategy.criterion(round, np.arange(6, 15), 3)
    known = list(range(6))
    for pick in (8, 12, 7):
        rest = np.setdiff1d(range(15), known)
        assert costs()[rest - 6] == pytest.approx([oracle(known, row) for row in rest], abs=1e-8)
        add(pick - 6)
        known.append(pick)


def test_min_variance_matches_inverting_again(ridge_case):
    round, K, _ = ridge_case

    def variance(rows):
        return np.trace(K - smoother(K, rows) @ K[rows])

    assert_costs_follow(s.MinVariance(), round, lambda L, x: variance([*L, x]) - variance(L))


def test_min_bias_matches_an_explicit_refit(ridge_case):
    round, K, targets = ridge_case
    truth = smoother(K, list(range(6))) @ targets

    def squared_bias(known, row):
        return np.square(smoother(K, [*known, row]) @ truth[[*known, row]] - truth).sum()

    assert_costs_follow(s.MinBias(), round, squared_bias)


def test_quire_matches_the_full_min_max(ridge_case):
    round, K, targets = ridge_case
    M = np.linalg.inv(K + np.eye(15))

    def value(row, y):
        fixed = [*range(6), row]
        free = np.setdiff1d(range(15), fixed)
        cross = M[np.ix_(free, fixed)] @ y
        return y @ M[np.ix_(fixed, fixed)] @ y - cross @ np.linalg.solve(
            M[np.ix_(free, free)], cross
        )

    def worst_rise(row):
        second, first = np.argsort(smoother(K, list(range(6)))[row] @ targets)[-2:]
        y = (targets[:, first] - targets[:, second]) / 2
        before = y @ np.linalg.solve(K[:6, :6] + np.eye(6), y)
        return max(value(row, np.append(y, sign)) for sign in (1, -1)) - before

    expected = [worst_rise(row) for row in range(6, 15)]
    costs, _ = s.Quire().criterion(round, np.arange(6, 15), 1)
    assert costs() == pytest.approx(expected, abs=1e-8)


def test_k_center_on_the_line():
    assert line("k_center").query(2).tolist() == [3, 1]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_k_center_is_the_plain_greedy_rule(kernel):
    X, y = blobs(3000)
    learner = taught(X, y, 6, "k_center", kernel=kernel, gamma=0.01, tol=1e-3, C=0.1)
    covered = list(range(6))
    for n, is_answered in [(40, True), (3, False), (25, True)]:
        ids = learner.query(n)
        for _ in range(n):
            covered.append(cdist(X, X[covered]).min(axis=1).argmax())
        assert ids.tolist() == covered[-n:]
        if is_answered:
            learner.teach(ids, y[ids])


def test_k_center_forgets_released_and_undone_rows():
    X, y = blobs(3000)
    learner = taught(X, y, 6, "k_center")
    first = learner.query(12)
    learner.release(first)
    assert label(learner, y, 2, 6) == first.reshape(2, 6).tolist()
    learner.query(1)
    learner.undo()
    learner.release(learner.pending)
    assert learner.query(6).tolist() == first[6:].tolist()


def test_density_weighted_prefers_a_cluster_to_an_outlier():
    cluster = np.column_stack([np.zeros(50), np.linspace(5, 5.5, 50)])
    X = np.vstack([(-1, 0), (1, 0), (0, -5), cluster])
    learner = taught(X, [0, 1], 2, "density_weighted")
    assert learner.decision_function(X[2:]) == pytest.approx(0, abs=1e-5)
    assert learner.query(51)[-1] == 2


def test_densities_are_mean_cosines_in_every_round():
    X, y = blobs(200)
    learner = taught(X, y, 9, s.DensityWeighted(size=60), kernel="linear", C=0.1)
    label(learner, y, 2)
    expected = (1 - cdist(X, X, "cosine")).clip(min=0).mean(axis=1)
    assert round_of(learner).density(np.arange(200)) == pytest.approx(expected, abs=1e-5)
