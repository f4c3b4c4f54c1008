// Operations on row-major single-precision matrices. A row of a result depends on neither the
// other rows nor the thread count.
#pragma once

#include <span>

#include "arpal/rows.hpp"

namespace arpal {

/// A CSR matrix whose columns may come in any order.
struct SparseWeights {
  std::span<const float> values;
  std::span<const std::int32_t> columns;
  std::span<const Index> row_starts;
};

/// out = weights * dense, where `dense` and `out` have `width` columns. O(non-zeros * width).
void sparse_product(const SparseWeights& weights, std::span<const float> dense, Index width,
                    std::span<float> out, int n_threads = 0);

/// From the inner products of some rows with others, and the squared norms of both:
/// values = (1 + r) exp(-r) + linear * product + constant, with r = sqrt(3) |x - z|.
/// `decays`, unless empty, receives exp(-r).
void matern(std::span<const float> products, std::span<const float> own_norms,
            std::span<const float> other_norms, float linear, float constant,
            std::span<float> values, std::span<float> decays);

}  // namespace arpal
