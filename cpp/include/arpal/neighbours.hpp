#pragma once

#include <vector>

#include "arpal/rows.hpp"

namespace arpal {

/// Row-major, queries x k, nearest first, ties by position.
struct Neighbours {
  std::vector<Index> positions;
  std::vector<float> squared_distances;
};

/// The k nearest `references` of each query by Euclidean distance, by brute force in single
/// precision: distances are right to about 1e-6 of the references' total variance.
Neighbours nearest_neighbours(const Rows& queries, const Rows& references, Index k,
                              int n_threads = 0);

}  // namespace arpal
