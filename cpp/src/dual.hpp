#pragma once

#include "arpal/model.hpp"

namespace arpal {

/// Checks a Dual of `n_vectors` support vectors and unpacks it; slots are their positions.
std::vector<Model::Machine> machines_of(const Dual& dual, Index n_vectors);

}  // namespace arpal
