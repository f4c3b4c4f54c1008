#pragma once

#include <span>
#include <vector>

#include "arpal/rows.hpp"

namespace arpal {

/// Positions of the min(q, size) smallest scores, ascending, ties by position.
/// O(size + q log q) time and O(q) memory. Throws on NaN. T is float or double.
template <class T>
std::vector<Index> top_q(std::span<const T> scores, Index q);

}  // namespace arpal
