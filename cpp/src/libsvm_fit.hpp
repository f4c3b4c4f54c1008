#pragma once

#include <span>

#include "arpal/model.hpp"
#include "gram.hpp"

namespace arpal {

/// LIBSVM's solver on our kernel values, for the classes `a` and `b`. `costs` is per slot, and all
/// rows of a class must have the same.
Model::Machine fit_with_libsvm(const Gram& gram, int a, int b, std::span<const double> costs,
                               double tolerance, Index& n_iterations);

}  // namespace arpal
