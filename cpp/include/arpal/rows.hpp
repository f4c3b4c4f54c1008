// Read-only views of a host's data. Nothing here copies or owns it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace arpal {

using Index = std::int64_t;

enum class Dtype : std::uint8_t { float16, float32, float64, uint8 };

/// Per-column tables bound the width of a pool.
inline constexpr Index kMaxFeatures = Index{1} << 25;

/// The non-zero cells of one row, by ascending column.
struct SparseRow {
  std::vector<std::int32_t> columns;
  std::vector<double> values;
};

/// An n_samples x n_features matrix, dense with any strides or CSR. The buffers must outlive the
/// view and everything that keeps it. Safe to read from many threads.
class Rows {
 public:
  Rows() = default;

  /// Strides are in bytes.
  static Rows dense(const void* values, Dtype dtype, Index n_samples, Index n_features,
                    Index row_stride, Index column_stride);
  /// Row-major and contiguous.
  static Rows dense(const void* values, Dtype dtype, Index n_samples, Index n_features);
  /// Columns must ascend within each row; this is checked, in O(non-zeros).
  static Rows csr(const void* values, Dtype dtype, std::span<const std::int32_t> columns,
                  std::span<const Index> row_starts, Index n_features);

  /// The rows `ids` of the underlying matrix, in that order. `ids` must outlive the result.
  [[nodiscard]] Rows select(std::span<const Index> ids) const;
  /// Each column times its weight, applied as rows are read. `weights` must outlive the result.
  [[nodiscard]] Rows scaled(std::span<const double> weights) const;
  /// `count` consecutive rows from `first`.
  [[nodiscard]] Rows slice(Index first, Index count) const;

  [[nodiscard]] Index n_samples() const { return n_samples_; }
  [[nodiscard]] Index n_features() const { return n_features_; }
  /// The narrowest type that holds the cells as read.
  [[nodiscard]] Dtype dtype() const { return weights_ ? Dtype::float64 : dtype_; }
  [[nodiscard]] bool is_sparse() const { return row_starts_ != nullptr; }
  /// The number that `row` has in the underlying matrix.
  [[nodiscard]] Index id(Index row) const { return ids_ ? ids_[first_ + row] : first_ + row; }

  /// Every reader works on either storage. `out` holds n_features values.
  void read(Index row, double* out) const;
  /// Reads (row - origin) * scale; `origin` may be null.
  void read(Index row, const double* origin, double scale, float* out) const;
  void read(Index row, SparseRow& out) const;
  /// The stored cells of all rows, one row after another.
  void read_cells(double* out) const;
  /// Where those cells are, in CSR form. Only for sparse rows.
  void read_pattern(std::vector<Index>& starts, std::vector<std::int32_t>& columns) const;
  [[nodiscard]] Index n_cells() const;

 private:
  friend class RowStore;

  /// Calls visit(first row, row count) on runs of rows that follow each other in memory.
  template <class Visit>
  void for_each_run(const Visit& visit) const;

  const std::byte* values_ = nullptr;
  const std::int32_t* columns_ = nullptr;
  const Index* row_starts_ = nullptr;
  const Index* ids_ = nullptr;
  const double* weights_ = nullptr;
  Index first_ = 0;
  Index n_samples_ = 0;
  Index n_underlying_ = 0;
  Index n_features_ = 0;
  Index row_stride_ = 0;
  Index column_stride_ = 0;
  Dtype dtype_ = Dtype::float32;
};

}  // namespace arpal
