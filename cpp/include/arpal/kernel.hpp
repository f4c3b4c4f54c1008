// Kernels, and the coordinates in which they are evaluated.
#pragma once

#include <span>
#include <vector>

#include "arpal/profile.hpp"
#include "arpal/rows.hpp"

namespace arpal {

enum class KernelType : std::uint8_t {
  linear,    ///< x.z
  rbf,       ///< exp(-gamma |x - z|^2)
  poly,      ///< (gamma x.z + coef0)^degree
  sigmoid,   ///< tanh(gamma x.z + coef0)
  tanimoto,  ///< x.z / (|x|^2 + |z|^2 - x.z), and 1 between two zero rows
};

struct Kernel {
  KernelType type = KernelType::rbf;
  double gamma = 1;
  double coef0 = 0;
  int degree = 3;
};

/// A kernel together with the way rows are laid out for it.
///
/// Kernel values are single precision, and each is a pure function of its two rows: it does not
/// depend on their order, their neighbours, the thread count or any cache.
struct Space {
  Kernel kernel;
  Index n_features = 0;
  /// Multiply non-zero cells only. Rows of either storage work in either kind of space.
  bool sparse = false;
  /// Subtracted from each row in double precision; empty for none. RBF values and linear SVMs do
  /// not change under a shift, and columns far from zero would otherwise drown in rounding.
  std::vector<double> origin;

  /// The space for rows like those profiled. Throws if their kernel values would overflow.
  static Space around(const Kernel& kernel, const Profile& profile);
};

/// Writes k(a_i, b_j) row-major into `out`, which holds a.n_samples() * b.n_samples() values.
void kernel_matrix(const Space& space, const Rows& a, const Rows& b, std::span<float> out,
                   int n_threads = 0);

}  // namespace arpal
