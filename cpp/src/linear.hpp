// Linear models collapsed to one weight vector per machine.
#pragma once

#include "arpal/model.hpp"
#include "row_store.hpp"

namespace arpal {

/// True if scoring by weights is cheaper than by support vectors.
bool is_worth_collapsing(const Model& model);

/// Row m is the sum of coef * (support vector - origin) of machine m.
RowStore machine_weights(const Model& model, int n_threads);

}  // namespace arpal
