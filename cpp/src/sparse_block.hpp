#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "matrix.hpp"

namespace arpal {

/// A power of two that brings cells of this variance into float range without rounding.
inline double unit_scale(double variance) {
  return variance > 0 ? std::exp2(-std::logb(std::sqrt(variance))) : 1;
}

/// Sparse rows as (row - origin) * scale, in CSR form. The origin should be mostly zeros.
class SparseBlock {
 public:
  explicit SparseBlock(std::span<const double> origin = {}, double scale = 1);

  void read(const Rows& rows);
  /// The arguments for multiplying these rows, or their transpose, with `right`.
  [[nodiscard]] simd::SparseProduct times(const Matrix<float>& right, Matrix<float>& out) const {
    return {starts.data(), columns.data(), values.data(), std::ssize(starts) - 1,
            right.row(0),  out.row(0),     out.stride(),  out.padded_columns()};
  }

  std::vector<Index> starts;
  std::vector<std::int32_t> columns;
  std::vector<double> values;

 private:
  void shift();

  SparseRow origin_;
  double scale_;
};

}  // namespace arpal
