// Many binary SVMs on subsets of one kernel matrix: committees, views and pseudo-labels.
#pragma once

#include <span>
#include <vector>

#include "arpal/incremental_svm.hpp"

namespace arpal {

/// Problem p has the entries from starts[p] up to starts[p + 1] of `rows` and `bounds`.
struct BinaryProblems {
  std::span<const Index> starts;
  std::span<const Index> rows;     ///< Of the kernel matrix.
  std::span<const double> bounds;  ///< The row's cost, signed by its label.
};

/// Solves each problem and returns its bias. `gram` is `size` x `size` and symmetric. `coef` has a
/// signed coefficient per entry: any start on the way in, the solution on the way out.
std::vector<double> fit_on_gram(std::span<const float> gram, Index size,
                                const BinaryProblems& problems, std::span<double> coef,
                                const SolverOptions& options = {});

}  // namespace arpal
