// Explaining why a row cannot be used.
#pragma once

#include "arpal/rows.hpp"

namespace arpal {

/// Throws, naming the cell, if the row holds NaN, infinity or a value past kMaxMagnitude.
void check_cells(const Rows& rows, Index row);

[[noreturn]] void fail_overflow(Index row_id);

}  // namespace arpal
