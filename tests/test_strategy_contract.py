"""What every strategy must do."""

import copy
import pickle
from dataclasses import dataclass, fields, is_dataclass

import numpy as np
import pytest
from scipy import sparse

import arpal
from arpal import strategies
from commands import Shell, mails, write
from loops import RANKINGS, blobs, label, svc_learner

each_strategy = pytest.mark.parametrize("name", strategies.names())


def data(n_rows=240, n_classes=3):
    X, y = blobs(n_rows, n_classes=n_classes)
    X = X.clip(min=0) + 0.01 * np.eye(8)[0] * np.arange(n_rows)[:, None] / n_rows
    X.flags.writeable = False
    return X, y


def started(X, y, strategy, n_first=9, **options):
    learner = svc_learner(X, strategy=strategy, **{"target_class": 1, **options})
    learner.teach(range(n_first), y[:n_first])
    return learner


def assert_sound(batches, size, n_first=9):
    asked = [row for batch in batches for row in batch]
    assert [len(batch) for batch in batches] == [size] * len(batches)
    assert len(set(asked)) == len(asked)
    assert min(asked) >= n_first


@each_strategy
@pytest.mark.parametrize("n_classes", [2, 4])
def test_dense_and_sparse_pools_give_the_same_sound_batches(name, n_classes):
    X, y = data(n_classes=n_classes)
    # Early margins lie below the default tolerance, where rounding would decide their order.
    model = arpal.SVC(C=10, tol=1e-6)
    learner = started(X, y, name, model=model)
    batches = label(learner, y, 3, 5)
    assert_sound(batches, 5)
    assert len(learner.labels) == 24  # No pseudo-label gets in.
    assert label(started(sparse.coo_array(X), y, name, model=model), y, 3, 5) == batches


@each_strategy
def test_wide_sparse_rows_with_empty_ones(name):
    X = sparse.random_array((150, 3000), density=0.003, rng=0, format="lil")
    X[100:] = 0
    y = np.arange(150) % 3
    assert_sound(label(started(X, y, name, model=arpal.SVC(kernel="linear")), y, 2, 5), 5)


@each_strategy
@pytest.mark.parametrize("ranking", RANKINGS)
def test_a_copy_goes_on_alike_under_every_ranking(name, ranking):
    X, y = data()
    learner = started(X, y, name, ranking=ranking)
    first = label(learner, y, 2, 4)
    twin = pickle.loads(pickle.dumps(learner))
    rest = label(learner, y, 2, 4)
    assert label(twin, y, 2, 4) == rest
    assert_sound(first + rest, 4)


@each_strategy
def test_a_pool_too_large_to_scan(name, tmp_path, monkeypatch):
    monkeypatch.setattr("arpal.ranking.probing.MIN_PROBED_ROWS", 100)
    monkeypatch.setattr("arpal.ranking.probing._PROBES", 500)
    monkeypatch.setattr("arpal.ranking.adaptive._SHORTLIST_ROWS", 50)
    X, y = data(3000)
    learner = started(X, y, name)
    first = label(learner, y, 1, 4)
    learner.save(tmp_path / "project.arpal")
    loaded = arpal.ActiveLearner.load(tmp_path / "project.arpal", X)
    rest = label(learner, y, 2, 4)
    assert label(loaded, y, 2, 4) == rest
    assert_sound(first + rest, 4)


@each_strategy
def test_save_and_load_amid_corrections_and_pending_rows(name, tmp_path):
    X, y = data(n_classes=2)
    learner = started(X, y, name)
    first = label(learner, y, 2, 4)[0]
    learner.teach(first[:1], 1 - y[first[:1]])
    label(learner, y, 1, 4)
    learner.undo()
    learner.skip(learner.pending[:1])
    learner.save(tmp_path / "project.arpal")
    loaded = arpal.ActiveLearner.load(tmp_path / "project.arpal", X)
    assert label(loaded, y, 3, 4) == label(learner, y, 3, 4)


@each_strategy
def test_by_name_from_the_command_line(name, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    shell, (rows, truth) = Shell(capsys), mails()
    write("mails.csv", [row | {"label": truth[row["id"]] * (row["id"] < "070")} for row in rows])
    shell(f"init p mails.csv --strategy {name} --target-class spam")
    shell.round(truth, "-n 5")
    assert shell.json("status p")["n_labelled"] == 75


@each_strategy
def test_threads_and_memory_change_no_pick(name):
    X, y = data()
    expected = label(started(X, y, name, n_threads=1), y, 3, 4)
    assert label(started(X, y, name, n_threads=3, memory_bytes=1000), y, 3, 4) == expected


@each_strategy
@pytest.mark.parametrize("kernel", ["linear", "poly", "sigmoid", "tanimoto"])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_every_kernel(name, kernel):
    X, y = data(100, n_classes=2)
    model = arpal.SVC(kernel=kernel, class_weight="balanced", coef0=-1)
    assert_sound(label(started(X, y, name, model=model), y, 2, 6), 6)


@each_strategy
def test_the_default_model(name):
    X, y = data()
    learner = arpal.ActiveLearner(X, strategy=name, target_class=1)
    learner.teach(range(70), y[:70])
    first = label(learner, y, 2, 6)
    twin = copy.deepcopy(learner)
    assert label(twin, y, 1, 6) == label(learner, y, 1, 6)
    assert_sound(first, 6, 70)


@each_strategy
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_pool_runs_out(name):
    X, y = data(24)
    batches = label(started(X, y, name), y, 4, 7)
    assert [len(batch) for batch in batches] == [7, 7, 1, 0]
    assert sorted(row for batch in batches for row in batch) == list(range(9, 24))


@each_strategy
def test_one_class_then_a_late_one(name):
    X, y = data()
    learner = started(X, np.zeros_like(y), name)
    batches = label(learner, np.zeros_like(y), 2, 4)
    batches += label(learner, 2 * (y > 0), 2, 4)  # The target has still not appeared.
    batches += label(learner, y, 3, 4)
    assert_sound(batches, 4)


@each_strategy
def test_unanswered_and_skipped_rows_do_not_come_back(name):
    X, y = data(60)
    learner = started(X, y, name)
    batches = [learner.query(10).tolist() for _ in range(2)]
    learner.skip(batches[0])
    assert_sound([*batches, learner.query(10).tolist()], 10)


@each_strategy
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_copies_wait_their_turn(name):
    X, y = data(20)
    learner = started(np.tile(X, (5, 1)), y, name, target_class="unseen")
    assert sorted(learner.query(11) % 20) == list(range(9, 20))
    assert len(set(learner.query(100))) == 80

    identical = started(np.ones((30, 4)), y, name)
    assert_sound([identical.query(8).tolist()], 8)


@each_strategy
def test_a_huge_batch_gets_a_bounded_head(name, monkeypatch):
    monkeypatch.setattr("arpal.strategies.base.MAX_PICKS", 20)
    monkeypatch.setattr("arpal.strategies.k_center.MAX_PICKS", 20)
    sizes, kernel_matrix = [0], arpal._core.kernel_matrix

    def counted(space, a, b, n_threads):
        sizes.append(len(a) * len(b))
        return kernel_matrix(space, a, b, n_threads)

    X, y = data(30_000)
    learner = started(X, y, name)
    monkeypatch.setattr(arpal._core, "kernel_matrix", counted)
    assert_sound([learner.query(20_000).tolist()], 20_000)
    assert sum(sizes) < 10_000_000  # The batch against itself would be 400 million.


@each_strategy
def test_bad_parameters_are_refused_at_once(name):
    strategy = strategies.get(name)
    for field in fields(strategy) if is_dataclass(strategy) else ():
        for bad in (-1, "many", float("nan")):
            with pytest.raises((TypeError, ValueError), match=field.name):
                type(strategy)(**{field.name: bad})


@pytest.mark.parametrize("name", ["retin", "most_relevant", "most_irrelevant"])
def test_a_missing_target_is_named(name):
    X, y = data()
    learner = started(X, y, name, target_class=None)
    with pytest.raises(ValueError, match="target_class"):
        learner.query(1)
    assert not len(learner.pending)


@dataclass
class Outlying(strategies.Scored):
    name = "outlying"

    def utility(self, round, ids):
        return -round.density(ids)


def test_a_strategy_of_ones_own_resumes_when_passed_again(tmp_path):
    X, y = data()
    expected = label(started(X, y, Outlying(size=30)), y, 4)
    options = {"strategy": Outlying(size=30), "store": tmp_path / "project.arpal"}
    first = label(started(X, y, **options), y, 2)
    assert first + label(svc_learner(X, target_class=1, **options), y, 2) == expected
    with pytest.raises(ValueError, match="Outlying"):
        arpal.ActiveLearner.load(options["store"], X)


@pytest.mark.parametrize("utility", [lambda ids: ids[1:], lambda ids: ids * np.nan])
def test_a_faulty_utility_is_named(utility):
    class Faulty(strategies.Scored):
        def utility(self, round, ids):
            return utility(ids)

    with pytest.raises(ValueError, match="one per candidate"):
        started(*data(), Faulty()).query(1)
