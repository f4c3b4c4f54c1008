// Seeded data, and plain double-precision oracles that share no code with the library.
#pragma once

#include "arpal/arpal.hpp"

namespace tests {

using namespace arpal;

/// Overlapping classes of small whole numbers, half of them zero, held in each kind of storage.
struct Sample {
  Sample(Index n_rows, Index n_columns, int n_classes = 3);

  [[nodiscard]] Rows dense() const;
  [[nodiscard]] Rows bytes() const;
  [[nodiscard]] Rows sparse() const;
  [[nodiscard]] Space space(KernelType type = KernelType::rbf, bool is_sparse = false) const;
  /// The first `n` rows.
  [[nodiscard]] Labels labels(Index n) const;
  [[nodiscard]] Model model(Index n_labels, KernelType type = KernelType::rbf) const;

  [[nodiscard]] double kernel(const Kernel& kernel, Index a, Index b) const;
  /// f of the machine of the model's classes a < b. Its support ids must be rows of this sample.
  [[nodiscard]] double value(const Model& model, int a, int b, Index row) const;

  Index n_rows;
  Index n_columns;
  std::vector<double> cells;
  std::vector<Index> ids;
  std::vector<int> classes;
  std::vector<double> costs;

 private:
  std::vector<std::uint8_t> bytes_;
  std::vector<float> non_zeros_;
  std::vector<std::int32_t> columns_;
  std::vector<Index> row_starts_{0};
};

std::vector<float> pair_values(const Model& model, const Rows& rows, int n_threads = 0);

/// Whether the values differ by at most `tolerance` times the larger of 1 and `expected`.
bool close(double found, double expected, double tolerance);
bool all_close(const std::vector<float>& found, const std::vector<float>& expected,
               double tolerance);

}  // namespace tests
