// Dense matrices whose products run on the widest vectors of the CPU. Eigen's own are limited to
// the instruction set that the whole library is compiled for.
#pragma once

#include <Eigen/Core>
#include <type_traits>
#include <vector>

#include "buffer.hpp"
#include "parallel.hpp"
#include "simd/ops.hpp"

namespace arpal {

/// Row-major, starting as zeros. Rows are padded to whole cache lines.
template <class T>
class Matrix {
 public:
  using Cells = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  static constexpr Index kLine = 64 / sizeof(T);

  Matrix(Index n_rows, Index n_columns)
      : n_rows_(n_rows), n_columns_(n_columns), memory_(n_rows * stride()) {
    clear();
  }

  template <class Derived>
  explicit Matrix(const Eigen::MatrixBase<Derived>& values) : Matrix(values.rows(), values.cols()) {
    cells() = values.template cast<T>();
  }

  [[nodiscard]] Index n_rows() const { return n_rows_; }
  [[nodiscard]] Index n_columns() const { return n_columns_; }
  [[nodiscard]] Index padded_columns() const { return round_up(n_columns_, kLine); }
  /// Never a multiple of a large power of two, where a column's cells would evict each other.
  [[nodiscard]] Index stride() const {
    return padded_columns() + (padded_columns() % (8 * kLine) == 0 ? kLine : 0);
  }
  [[nodiscard]] T* row(Index index) const { return memory_.data() + (index * stride()); }
  [[nodiscard]] auto cells() const {
    return Eigen::Map<Cells, Eigen::Unaligned, Eigen::OuterStride<>>(
        row(0), n_rows_, n_columns_, Eigen::OuterStride<>(stride()));
  }
  void clear() { std::fill(row(0), row(n_rows_), T{}); }

 private:
  Index n_rows_;
  Index n_columns_;
  Buffer<T> memory_;
};

inline Eigen::Map<const Eigen::RowVectorXd> as_vector(const std::vector<double>& values) {
  return {values.data(), std::ssize(values)};
}

/// out += left * right, where `left` is any block or transpose of stored cells and meets the first
/// rows of `right`. Each cell is summed in order, so neither threads nor other rows change it.
template <class Left, class T>
void add_product(const Left& left, const Matrix<T>& right, const Matrix<T>& out, int n_threads) {
  const Index share = round_up(ceil_div(left.rows(), n_workers(n_threads)), simd::kPanelRows);
  const Index band = std::clamp<Index>(share, 24, 192);
  parallel_for(ceil_div(left.rows(), band), n_threads, [&](Index task, int) {
    const Index first = task * band;
    const simd::Product<T> product{left.data() + (first * left.rowStride()),
                                   left.rowStride(),
                                   left.colStride(),
                                   right.row(0),
                                   right.stride(),
                                   out.row(first),
                                   out.stride(),
                                   std::min(band, left.rows() - first),
                                   left.cols(),
                                   right.padded_columns()};
    if constexpr (std::is_same_v<T, float>) {
      simd::ops().multiply_floats(product);
    } else {
      simd::ops().multiply_doubles(product);
    }
  });
}

template <class Left, class T>
Matrix<T> product(const Left& left, const Matrix<T>& right, int n_threads) {
  Matrix<T> out(left.rows(), right.n_columns());
  add_product(left, right, out, n_threads);
  return out;
}

/// The products of each column with each.
inline Matrix<double> column_products(const Matrix<double>& matrix, int n_threads) {
  return product(matrix.cells().transpose(), matrix, n_threads);
}

}  // namespace arpal
