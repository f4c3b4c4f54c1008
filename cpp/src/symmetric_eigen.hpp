#pragma once

#include <Eigen/Core>
#include <Eigen/Eigenvalues>

namespace arpal {

/// All eigenvalues of a symmetric matrix, and eigenvectors for the largest ones on request.
/// Eigen's own solver computes every vector, which is most of its cost.
class SymmetricEigen {
 public:
  /// Reads the lower triangle.
  explicit SymmetricEigen(const Eigen::MatrixXd& matrix);

  /// Descending.
  [[nodiscard]] Eigen::VectorXd values() const { return values_ * scale_; }
  /// Orthonormal columns for the first `count` values.
  [[nodiscard]] Eigen::MatrixXd vectors(Eigen::Index count) const;

 private:
  double scale_;
  Eigen::Tridiagonalization<Eigen::MatrixXd> reduced_;
  Eigen::VectorXd values_;
};

}  // namespace arpal
