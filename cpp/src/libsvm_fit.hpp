#pragma once

#include "arpal/fit.hpp"

namespace arpal {

/// LIBSVM's solver on our kernel values, one pair of classes at a time.
/// All rows of a class must have the same cost.
Fit fit_with_libsvm(const Space& space, const Rows& rows, std::span<const int> classes,
                    std::span<const double> costs, const SolverOptions& options);

}  // namespace arpal
