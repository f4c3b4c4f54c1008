#pragma once

#include <span>

#include "arpal/profile.hpp"

namespace arpal {

/// Adds the sum of (x - mean)(x - mean)' over the profiled rows to the row-major `scatter`,
/// on and above its diagonal.
void add_scatter(const Rows& rows, const Profile& profile, std::span<double> scatter,
                 int n_threads);

}  // namespace arpal
