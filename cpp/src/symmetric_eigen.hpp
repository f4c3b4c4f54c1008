#pragma once

#include <vector>

#include "matrix.hpp"

namespace arpal {

/// The largest eigenvalues of a symmetric matrix and their vectors, found as they are asked for:
/// by Householder reflections, bisection and inverse iteration. Eigen's own solver computes all.
class SymmetricEigen {
 public:
  /// Reads the lower triangle, which must have no negative eigenvalue beyond rounding.
  template <class Derived>
  explicit SymmetricEigen(const Eigen::MatrixBase<Derived>& matrix)
      : scale_(matrix.diagonal().cwiseAbs().maxCoeff()),
        reflectors_(round_up(matrix.rows(), simd::kLineDoubles), matrix.rows()) {
    reflectors_.cells().topRows(matrix.rows()).template triangularView<Eigen::Lower>() =
        matrix / (scale_ > 0 ? scale_ : 1);
    reduce();
  }

  /// The eigenvalue that `rank` others exceed.
  [[nodiscard]] double value(Index rank);
  /// Orthonormal columns for the first `count` values.
  [[nodiscard]] Matrix<double> vectors(Index count, int n_threads);

 private:
  void reduce();
  void bisect();
  [[nodiscard]] Eigen::MatrixXd tridiagonal_vectors(Index count);

  double scale_;
  // Row m holds u in its first m cells, where I - uu' is the reflection that reduced that row.
  Matrix<double> reflectors_;
  Eigen::VectorXd diagonal_;
  Eigen::VectorXd off_diagonal_;
  std::vector<double> values_;
};

}  // namespace arpal
