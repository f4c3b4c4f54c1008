#include "cells.hpp"

#include <cmath>

#include "arpal/profile.hpp"
#include "require.hpp"

namespace arpal {

void check_cells(const Rows& rows, Index row) {
  SparseRow cells;
  rows.read(row, cells);
  for (std::size_t i = 0; i < cells.values.size(); ++i) {
    const double value = cells.values[i];
    const auto refuse = [&](const char* problem, const char* remedy) {
      fail("X has ", problem, " at row ", rows.id(row), ", column ", cells.columns[i], "; ",
           remedy);
    };
    if (std::isnan(value)) refuse("NaN", "fill or drop missing values first");
    if (std::isinf(value)) refuse("infinity", "replace or drop it first");
    if (std::abs(value) > kMaxMagnitude) refuse("a value beyond 1e100", "rescale that column");
  }
}

void fail_overflow(Index row_id) {
  fail("X has values at row ", row_id,
       " that overflow the kernel; rescale the features, or lower gamma, coef0 or degree");
}

}  // namespace arpal
