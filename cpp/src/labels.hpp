#pragma once

#include <cmath>

#include "arpal/model.hpp"
#include "require.hpp"

namespace arpal {

inline void check_labels(Index n_rows, std::span<const int> classes,
                         std::span<const double> costs) {
  require(std::ssize(classes) == n_rows && std::ssize(costs) == n_rows,
          "need one class and one cost for each of the ", n_rows, " rows");
  for (Index i = 0; i < n_rows; ++i) {
    require(0 <= classes[i] && classes[i] < kMaxClasses, "label ", i, " has class number ",
            classes[i], "; at most ", kMaxClasses, " classes are supported");
    require(costs[i] > 0 && costs[i] <= 1e30, "label ", i,
            " has a cost (C times its weights) that is not between 0 and 1e30");
  }
}

}  // namespace arpal
