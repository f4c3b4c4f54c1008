#include "arpal/products.hpp"

#include <algorithm>

#include "parallel.hpp"
#include "require.hpp"
#include "simd/ops.hpp"

namespace arpal {
namespace {

constexpr Index kTaskRows = 128;

}  // namespace

void sparse_product(const SparseWeights& weights, std::span<const float> dense, Index width,
                    std::span<float> out, int n_threads) {
  const auto starts = weights.row_starts;
  require(!starts.empty() && starts.front() == 0 && std::ranges::is_sorted(starts) &&
              starts.back() <= std::ssize(weights.values) &&
              weights.values.size() == weights.columns.size(),
          "the sparse matrix is malformed");
  const Index n_rows = std::ssize(starts) - 1;
  require(width > 0 && std::ssize(out) == n_rows * width, "the output has the wrong size");
  const Index n_dense = std::ssize(dense) / width;
  parallel_for(ceil_div(n_rows, kTaskRows), n_threads, [&](Index task, int) {
    for (Index row = task * kTaskRows; row < std::min(n_rows, (task + 1) * kTaskRows); ++row) {
      const auto columns = weights.columns.subspan(starts[row], starts[row + 1] - starts[row]);
      require(std::ranges::all_of(columns, [&](Index it) { return 0 <= it && it < n_dense; }),
              "the sparse matrix has more columns than the dense one has rows");
      simd::ops().weighted_rows(columns.data(), weights.values.data() + starts[row],
                                std::ssize(columns), dense.data(), width, &out[row * width]);
    }
  });
}

void matern(std::span<const float> products, std::span<const float> own_norms,
            std::span<const float> other_norms, float linear, float constant,
            std::span<float> values, std::span<float> decays) {
  const std::size_t width = other_norms.size();
  require(products.size() == own_norms.size() * width && values.size() == products.size() &&
              (decays.empty() || decays.size() == products.size()),
          "the products and the norms differ in shape");
  for (std::size_t row = 0; row < own_norms.size(); ++row) {
    const std::size_t first = row * width;
    simd::ops().matern(products.data() + first, other_norms.data(), std::ssize(other_norms),
                       {own_norms[row], linear, constant}, values.data() + first,
                       decays.empty() ? nullptr : decays.data() + first);
  }
}

}  // namespace arpal
