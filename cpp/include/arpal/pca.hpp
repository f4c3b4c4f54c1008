// Principal components of rows that arrive in batches.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "arpal/rows.hpp"

namespace arpal {

struct Components {
  std::vector<double> axes;      ///< Row-major, components x n_features; largest loading positive.
  std::vector<double> variance;  ///< Along each axis, descending, divided by n_samples - 1.
};

/// Up to kExactFeatures columns it keeps the whole scatter matrix, so the result is that of a
/// full PCA however the rows were batched. Wider rows are folded into a sketch of `sketch_rank`
/// directions, which is exact until the data's rank exceeds that.
/// Products are single precision and their sums double.
struct IncrementalPca {
  static constexpr Index kExactFeatures = 2048;

  Index sketch_rank = 256;
  Index n_samples = 0;
  std::vector<double> mean;
  std::vector<double> squared_deviations;  ///< Summed per column.
  /// Row-major with n_features columns: the scatter matrix, or rows S with S'S close to it.
  std::vector<double> summary;

  /// O(stored cells * n_features) when exact, else O((stored cells + n_features * sketch_rank) *
  /// sketch_rank). A failure changes nothing.
  void partial_fit(const Rows& rows, int n_threads = 0);

  /// The fewest leading components whose share of the variance exceeds `share` (Eq. 3), and at
  /// most `max_components`. A share of 1 sets no limit.
  [[nodiscard]] Components components(Index max_components, double share = 1,
                                      int n_threads = 0) const;
};

/// Axes prepared for projecting many rows. It copies what it needs. Safe to use from many threads.
class Projection {
 public:
  Projection(std::span<const double> mean, const Rows& axes);

  [[nodiscard]] Index n_axes() const;
  /// Writes (row - mean) . axis for each row and axis, row-major. Each row's result is independent
  /// of the other rows. Sparse rows are never densified.
  void apply(const Rows& rows, std::span<float> out, int n_threads = 0) const;

 private:
  struct Impl;
  std::shared_ptr<const Impl> impl_;
};

}  // namespace arpal
