#include "arpal/profile.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "cells.hpp"
#include "parallel.hpp"
#include "require.hpp"
#include "simd/ops.hpp"

namespace arpal {
namespace {

// Project files store a digest of these hashes, so they must never change.
std::uint64_t fold(std::uint64_t a, std::uint64_t b) {
  const auto product = static_cast<__uint128_t>(a) * b;
  return static_cast<std::uint64_t>(product) ^ static_cast<std::uint64_t>(product >> 64U);
}

std::uint64_t column_key(std::uint64_t column) {
  return fold(fold(column + 1, 0x9e3779b97f4a7c15U), 0xd6e8feb86659fd93U) | 1U;
}

// Zero for either zero, so that stored and absent zeros agree.
std::uint64_t cell_hash(double value, std::uint64_t key) {
  return fold(std::bit_cast<std::uint64_t>(value + 0.0), key);
}

struct Longest {
  double squared_norm = 0;
  Index row = 0;

  void add(double other_norm, Index other_row) {
    if (other_norm > squared_norm) *this = {other_norm, other_row};
  }
};

bool is_suspect(double squared_norm) { return !(squared_norm <= kMaxMagnitude * kMaxMagnitude); }

Longest profile_sparse(const Rows& rows, std::span<std::uint64_t> hashes, Profile& result) {
  const auto n_samples = static_cast<double>(rows.n_samples());
  std::vector<Index> n_stored(rows.n_features());
  Longest longest;
  SparseRow cells;
  for (Index row = 0; row < rows.n_samples(); ++row) {
    if (row % 1024 == 0) checkpoint();
    rows.read(row, cells);
    double norm = 0;
    std::uint64_t hash = 0;
    for (std::size_t i = 0; i < cells.values.size(); ++i) {
      // Welford's update over the stored cells; the zeros join below.
      const double value = cells.values[i];
      const std::int32_t column = cells.columns[i];
      const double deviation = value - result.mean[column];
      result.mean[column] += deviation / static_cast<double>(++n_stored[column]);
      result.variance[column] += deviation * (value - result.mean[column]);
      norm += value * value;
      if (!hashes.empty()) hash += cell_hash(value, column_key(column));
    }
    if (is_suspect(norm)) check_cells(rows, row);
    if (!hashes.empty()) hashes[row] = hash;
    longest.add(norm, row);
  }
  for (Index column = 0; column < rows.n_features(); ++column) {
    const double share = static_cast<double>(n_stored[column]) / n_samples;
    double& mean = result.mean[column];
    result.variance[column] =
        (result.variance[column] / n_samples) + (share * (1 - share) * mean * mean);
    mean *= share;
  }
  return longest;
}

struct DensePart {
  std::vector<double> sums;
  std::vector<double> squares;
  Longest longest;
  std::vector<Index> suspects;
};

Longest profile_dense(const Rows& rows, std::span<std::uint64_t> hashes, int n_threads,
                      Profile& result) {
  const Index width = rows.n_features();
  std::vector<double> shift(width);
  rows.read(0, shift.data());
  std::vector<std::uint64_t> keys(width);
  for (Index column = 0; column < width; ++column) keys[column] = column_key(column);

  // The parts depend on the size alone, so the sums do not depend on the thread count.
  const Index part_rows =
      std::max<Index>(width > 1024 ? 256 : 1024, ceil_div(rows.n_samples(), 64));
  std::vector<DensePart> parts(ceil_div(rows.n_samples(), part_rows));
  parallel_for(std::ssize(parts), n_threads, [&](Index index, int) {
    DensePart part{std::vector<double>(width), std::vector<double>(width), {}, {}};
    std::vector<double> cells(width);
    const Index end = std::min(rows.n_samples(), (index + 1) * part_rows);
    for (Index row = index * part_rows; row < end; ++row) {
      if (row % 256 == 0) checkpoint();
      rows.read(row, cells.data());
      const double norm = simd::ops().add_moments(cells.data(), shift.data(), width,
                                                  part.sums.data(), part.squares.data());
      if (is_suspect(norm)) part.suspects.push_back(row);
      part.longest.add(norm, row);
      if (hashes.empty()) continue;
      std::uint64_t hash = 0;
      for (Index column = 0; column < width; ++column)
        hash += cell_hash(cells[column], keys[column]);
      hashes[row] = hash;
    }
    parts[index] = std::move(part);
  });

  Longest longest;
  const auto n_samples = static_cast<double>(rows.n_samples());
  for (const DensePart& part : parts) {
    for (const Index row : part.suspects) check_cells(rows, row);
    longest.add(part.longest.squared_norm, part.longest.row);
    for (Index column = 0; column < width; ++column) {
      result.mean[column] += part.sums[column] / n_samples;
      result.variance[column] += part.squares[column] / n_samples;
    }
  }
  for (Index column = 0; column < width; ++column) {
    const double offset = result.mean[column];
    result.variance[column] = std::max(0.0, result.variance[column] - (offset * offset));
    result.mean[column] += shift[column];
  }
  return longest;
}

}  // namespace

std::vector<double> Profile::origin() const {
  std::vector<double> far_means(mean.size());
  for (std::size_t column = 0; column < mean.size(); ++column) {
    if (mean[column] * mean[column] <= 4 * variance[column]) continue;
    // Rounded well within the spread, so that it does not depend on the order of summation.
    const double step = std::exp2(std::logb(std::sqrt(variance[column])) - 4);
    far_means[column] = step > 0 ? std::round(mean[column] / step) * step : mean[column];
  }
  return far_means;
}

Profile profile(const Rows& rows, std::span<std::uint64_t> hashes, int n_threads) {
  require(hashes.empty() || std::ssize(hashes) == rows.n_samples(), "need one hash per row");
  Profile result;
  result.sparse = rows.is_sparse();
  result.mean.resize(rows.n_features());
  result.variance.resize(rows.n_features());
  if (rows.n_samples() == 0) return result;
  const Longest longest = rows.is_sparse() ? profile_sparse(rows, hashes, result)
                                           : profile_dense(rows, hashes, n_threads, result);
  result.max_squared_norm = longest.squared_norm;
  result.longest_row = rows.id(longest.row);
  return result;
}

}  // namespace arpal
