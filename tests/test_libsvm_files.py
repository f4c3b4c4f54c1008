"""LIBSVM model files, against the real svm-train and svm-predict."""

import pickle
import shutil
import subprocess

import numpy as np
import pytest
from scipy import sparse
from sklearn.datasets import dump_svmlight_file

import arpal
from loops import KERNELS, blobs, svc_learner

needs_libsvm = pytest.mark.skipif(
    not shutil.which("svm-predict"), reason="needs svm-predict, from Debian's libsvm-tools"
)

MODEL = """svm_type c_svc
kernel_type polynomial
degree 2
gamma 0.5
coef0 1
nr_class 3
total_sv 4
rho 0.1 -0.2 0.3
label 7 -1 3
nr_sv 2 1 1
SV
0.5 1 1:1 3:-2
0.5 0 2:0.25
-1 1 1:-1 2:1
-1 -1 3:1
"""


def run(program, *arguments):
    subprocess.run([program, "-q", *map(str, arguments)], check=True)


def svm_predict(model, X):
    rows, out = model.with_name("rows"), model.with_name("out")
    dump_svmlight_file(X, np.zeros(X.shape[0]), str(rows), zero_based=False)
    run("svm-predict", rows, model, out)
    return np.loadtxt(out)


def problem(labels):
    """Classes that overlap enough for votes to tie."""
    X, codes = blobs(1200, n_classes=len(labels), spread=2)
    return np.where(abs(X) < 0.5, 0, X), np.array(labels)[codes]


@needs_libsvm
@pytest.mark.parametrize("labels", [[1, -1], [-1, 1], [5, 0], [9, -3, 4, 0, 100]], ids=str)
@pytest.mark.parametrize("kernel", KERNELS)
def test_both_directions(tmp_path, kernel, labels):
    X, y = problem(labels)
    path = tmp_path / "model"
    ours = arpal.SVC(kernel=kernel, gamma=0.02, coef0=0.5).fit(X[:200], y[:200])
    ours.save_libsvm(path)
    assert np.array_equal(svm_predict(path, X), ours.predict(X))

    dump_svmlight_file(X[:200], y[:200], str(tmp_path / "train"), zero_based=False)
    kind = ["linear", "poly", "rbf", "sigmoid"].index(kernel)
    run("svm-train", "-t", kind, "-g", 0.02, "-r", 0.5, "-b", 1, tmp_path / "train", path)
    expected, loaded = svm_predict(path, X), pickle.loads(pickle.dumps(arpal.SVC.load_libsvm(path)))
    assert loaded.classes_.tolist() == sorted(labels)
    assert np.array_equal(loaded.predict(X), expected)
    loaded.save_libsvm(path)
    assert np.array_equal(svm_predict(path, X), expected)


@needs_libsvm
def test_a_learners_linear_model_of_columns_far_from_zero(tmp_path):
    X, y = blobs(300)
    learner = svc_learner(X + 1000, model=arpal.SVC(kernel="linear"))
    learner.teach(range(100), y[:100])
    learner.model_.save_libsvm(tmp_path / "model")
    assert np.array_equal(svm_predict(tmp_path / "model", X + 1000), learner.predict())


def test_a_round_trip_keeps_the_values_and_the_width(tmp_path):
    X, y = blobs(100, n_classes=2)
    X = sparse.hstack([sparse.csr_array(X), sparse.csr_array((100, 500))], format="csr")
    fitted = arpal.SVC().fit(X, y)
    fitted.save_libsvm(tmp_path / "model")
    loaded = arpal.SVC.load_libsvm(tmp_path / "model")
    assert np.array_equal(loaded.decision_function(X), fitted.decision_function(X))


def test_line_ends_widths_and_numbering(tmp_path):
    path, X = tmp_path / "model", blobs(50, n_features=3)[0]
    path.write_text(MODEL)
    expected = arpal.SVC.load_libsvm(path).decision_function(X)
    path.write_text("\ufeff" + MODEL.replace("\n", " \r\n\r\n"), encoding="utf-8")
    wider = arpal.SVC.load_libsvm(path, n_features=5, zero_based=True)
    assert np.allclose(wider.decision_function(np.pad(X, [(0, 0), (1, 1)])), expected)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("c_svc", "epsilon_svr", "only classifiers"),
        ("polynomial", "precomputed", "kernel_type is 'precomputed'"),
        ("gamma 0.5\n", "", "gamma should have 1"),
        ("total_sv 4", "total_sv 4000000000000", "holds 4 support vectors"),
        ("nr_class 3", "nr_class 1000000", "nr_class must be at most"),
        ("7 -1 3", "7 7 3", "appears twice"),
        ("rho 0.1", "rho nan", "not finite"),
        ("1:1 3:-2", "0:1 3:-2", "zero_based=True"),
        ("1:1 3:-2", "3:1 1:-2", "sorted"),
        ("3:-2", "2000000000:1", "which is more than"),
        ("3:1\n", "3:1", "cut short"),
    ],
)
def test_a_bad_file_names_the_cause(tmp_path, old, new, cause):
    (tmp_path / "model").write_text(MODEL.replace(old, new))
    with pytest.raises(ValueError, match=f"model is not a usable LIBSVM model: .*{cause}"):
        arpal.SVC.load_libsvm(tmp_path / "model")


def test_what_the_format_cannot_hold_leaves_no_file(tmp_path):
    X, y = blobs(30)
    with pytest.raises(ValueError, match="32-bit integers"):
        arpal.SVC().fit(X, y.astype(str)).save_libsvm(tmp_path / "model")
    with pytest.raises(ValueError, match="cannot hold the kernel"):
        arpal.SVC(kernel="tanimoto").fit(X, y).save_libsvm(tmp_path / "model")
    assert not list(tmp_path.iterdir())
