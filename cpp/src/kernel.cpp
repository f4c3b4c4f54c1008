#include "arpal/kernel.hpp"

#include <cmath>
#include <numeric>

#include "cells.hpp"
#include "centres.hpp"
#include "require.hpp"

namespace arpal {

Space Space::around(const Kernel& kernel, const Profile& profile) {
  require(kernel.gamma >= 0 && std::isfinite(kernel.gamma), "gamma must be finite and at least 0");
  require(std::abs(kernel.coef0) < 1e29, "coef0 must be finite and below 1e29");
  require(kernel.degree >= 0, "degree must be at least 0");
  Space space{kernel, std::ssize(profile.mean), profile.sparse, {}};
  if (kernel.type != KernelType::rbf) {
    // A shift can at most double a row's length.
    const double scale = row_scale(space) * (kernel.type == KernelType::linear ? 2 : 1.001);
    if (scale * scale * profile.max_squared_norm > squared_norm_limit(kernel)) {
      fail_overflow(profile.longest_row);
    }
  }
  if (space.sparse || (kernel.type != KernelType::rbf && kernel.type != KernelType::linear)) {
    return space;
  }
  // An offset of a few spreads costs no digits that matter, and without a shift dense and sparse
  // storage agree to the last bit.
  const double offset =
      std::inner_product(profile.mean.begin(), profile.mean.end(), profile.mean.begin(), 0.0);
  if (offset > 16 * std::accumulate(profile.variance.begin(), profile.variance.end(), 0.0)) {
    space.origin = profile.origin();
  }
  return space;
}

void kernel_matrix(const Space& space, const Rows& a, const Rows& b, std::span<float> out,
                   int n_threads) {
  write_blocks(space, a, Centres(space, b, n_threads), n_threads, out);
}

}  // namespace arpal
