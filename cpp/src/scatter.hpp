#pragma once

#include <vector>

#include "matrix.hpp"

namespace arpal {

struct Scatter {
  std::vector<double> mean;
  /// The sum of (x - mean)(x - mean)', on and above the diagonal.
  Matrix<double> sums;
};

/// Of at least one row. Bad cells are refused as by `profile`.
Scatter scatter_of(const Rows& rows, int n_threads);

}  // namespace arpal
