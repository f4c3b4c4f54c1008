// One pass over a pool: validation, column moments and row hashes.
#pragma once

#include <span>
#include <vector>

#include "arpal/rows.hpp"

namespace arpal {

/// Larger cells are refused, so that sums of squares stay finite.
inline constexpr double kMaxMagnitude = 1e100;

struct Profile {
  bool sparse = false;
  std::vector<double> mean;
  std::vector<double> variance;  ///< Divided by n_samples.
  double max_squared_norm = 0;
  Index longest_row = 0;

  /// Near the mean of each column that lies far from zero for its spread, else 0. Other columns are
  /// left alone because zeros that stay zeros need no multiplication.
  [[nodiscard]] std::vector<double> origin() const;
};

/// Throws std::invalid_argument, naming the first such cell, on NaN, infinity or a value past
/// kMaxMagnitude. `hashes`, unless empty, receives one value per row; rows with equal cells get
/// equal hashes, whatever their dtype or storage.
Profile profile(const Rows& rows, std::span<std::uint64_t> hashes = {}, int n_threads = 0);

}  // namespace arpal
