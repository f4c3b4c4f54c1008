#include "symmetric_eigen.hpp"

#include <cmath>
#include <random>
#include <utility>
#include <vector>

#include "parallel.hpp"

namespace arpal {
namespace {

using Eigen::VectorXd;

// The rounding of a matrix scaled to entries of at most 1.
constexpr double kTiny = 0x1p-52;

// LU with row exchanges of a tridiagonal matrix minus a shift, for inverse iteration.
class ShiftedTridiagonal {
 public:
  ShiftedTridiagonal(const VectorXd& diagonal, const VectorXd& off_diagonal, double shift)
      : rows_(diagonal.size()) {
    const Index size = diagonal.size();
    const auto off = [&](Index i) { return i < size - 1 ? off_diagonal[i] : 0; };
    Row current{diagonal[0] - shift, off(0), 0};
    for (Index i = 0; i < size; ++i) {
      Row below = i < size - 1 ? Row{off(i), diagonal[i + 1] - shift, off(i + 1)} : Row{};
      const bool exchanged = std::abs(below.pivot) > std::abs(current.pivot);
      if (exchanged) std::swap(current, below);
      if (std::abs(current.pivot) < kTiny) current.pivot = std::copysign(kTiny, current.pivot);
      current.factor = below.pivot / current.pivot;
      current.exchanged = exchanged;
      rows_[i] = current;
      current = {below.next - (current.factor * current.next),
                 below.after_next - (current.factor * current.after_next), 0};
    }
  }

  void solve(Eigen::Ref<VectorXd> x) const {
    const Index size = x.size();
    for (Index i = 0; i + 1 < size; ++i) {
      if (rows_[i].exchanged) std::swap(x[i], x[i + 1]);
      x[i + 1] -= rows_[i].factor * x[i];
    }
    double next = 0;
    double after_next = 0;
    for (Index i = size - 1; i >= 0; --i) {
      const Row& row = rows_[i];
      x[i] = (x[i] - (row.next * next) - (row.after_next * after_next)) / row.pivot;
      after_next = std::exchange(next, x[i]);
    }
  }

 private:
  struct Row {
    double pivot = 0;
    double next = 0;
    double after_next = 0;
    double factor = 0;
    bool exchanged = false;
  };
  std::vector<Row> rows_;
};

double largest_entry(const Eigen::MatrixXd& matrix) {
  const double largest = matrix.diagonal().cwiseAbs().maxCoeff();
  return largest > 0 ? largest : 1;
}

}  // namespace

SymmetricEigen::SymmetricEigen(const Eigen::MatrixXd& matrix)
    : scale_(largest_entry(matrix)), reduced_(matrix / scale_) {
  Eigen::SelfAdjointEigenSolver<Eigen::MatrixXd> solver;
  solver.computeFromTridiagonal(reduced_.diagonal(), reduced_.subDiagonal(),
                                Eigen::EigenvaluesOnly);
  values_ = solver.eigenvalues().reverse();
}

Eigen::MatrixXd SymmetricEigen::vectors(Eigen::Index count) const {
  const VectorXd diagonal = reduced_.diagonal();
  const VectorXd off_diagonal = reduced_.subDiagonal();
  Eigen::MatrixXd result(diagonal.size(), count);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): results must repeat.
  for (Index k = 0, cluster = 0; k < count; ++k) {
    checkpoint();
    // Vectors of distant values come out orthogonal by themselves; close ones must be made so.
    while (values_[cluster] - values_[k] > 1e-4 * std::abs(values_[0])) ++cluster;
    const auto earlier = result.middleCols(cluster, k - cluster);
    // Off the value by more than its rounding, so that no direction of a repeated value dominates.
    const ShiftedTridiagonal shifted(diagonal, off_diagonal,
                                     values_[k] + (16 * kTiny * (1 + std::abs(values_[0]))));
    auto vector = result.col(k);
    for (double& cell : vector) cell = (static_cast<double>(random()) * 0x1p-30) - 1;
    for (int step = 0; step < 3; ++step) {
      shifted.solve(vector);
      vector.stableNormalize();
      for (int pass = 0; pass < (step == 2 ? 2 : 1); ++pass) {
        vector -= earlier * (earlier.transpose() * vector).eval();
        vector.normalize();
      }
    }
  }
  return reduced_.matrixQ() * result;
}

}  // namespace arpal
