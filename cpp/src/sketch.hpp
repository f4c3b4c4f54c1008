// PCA of rows too wide for their scatter matrix: a few rows S with S'S close to that matrix.
#pragma once

#include "arpal/profile.hpp"
#include "matrix.hpp"

namespace arpal {

/// The transposed sketch, of at most `rank` columns, of M: the rows `earlier` stacked on the
/// centred `batch`. It is M'P, where P is orthonormal and comes from randomised subspace iteration
/// (Halko et al. 2011). So it never overstates a variance, and is exact up to a rank of `rank`.
/// Sparse rows are never densified.
Matrix<double> extended_sketch(const Matrix<double>& earlier, const Rows& batch,
                               const Profile& profile, Index rank, int n_threads);

/// Orthonormal columns along `sketch` * `vectors`. Columns from `n_real` on are filled in freely.
Matrix<double> sketch_axes(const Matrix<double>& sketch, const Matrix<double>& vectors,
                           Index n_real, int n_threads);

}  // namespace arpal
