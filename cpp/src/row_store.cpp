#include "row_store.hpp"

namespace arpal {
namespace {

// A quarter more at a time: doubling would briefly hold three times the rows.
template <class T, class Cell>
void extend(std::vector<T>& cells, const std::vector<Cell>& row, std::size_t n_rows_left) {
  if (cells.size() + row.size() > cells.capacity()) {
    cells.reserve(cells.size() + (cells.size() / 4) + (row.size() * n_rows_left));
  }
  cells.insert(cells.end(), row.begin(), row.end());
}

}  // namespace

void RowStore::append(const Rows& rows) {
  if (rows.dtype() == Dtype::float64 && !wide_) {
    doubles_.assign(floats_.begin(), floats_.end());
    floats_ = std::vector<float>();
    wide_ = true;
  }
  SparseRow cells;
  std::vector<float> narrow(sparse_ || wide_ ? 0 : n_features_);
  for (Index row = 0; row < rows.n_samples(); ++row) {
    const std::size_t n_rows_left = rows.n_samples() - row;
    if (sparse_) {
      rows.read(row, cells);
      columns_.insert(columns_.end(), cells.columns.begin(), cells.columns.end());
      wide_ ? extend(doubles_, cells.values, 1) : extend(floats_, cells.values, 1);
    } else if (wide_) {
      cells.values.resize(n_features_);
      rows.read(row, cells.values.data());
      extend(doubles_, cells.values, n_rows_left);
    } else {
      rows.read(row, nullptr, 1, narrow.data());
      extend(floats_, narrow, n_rows_left);
    }
    row_starts_.push_back(row_starts_.back() + (sparse_ ? std::ssize(cells.values) : n_features_));
  }
}

Rows RowStore::view() const {
  const Index size = std::ssize(row_starts_) - 1;
  Rows rows = wide_ ? Rows::dense(doubles_.data(), Dtype::float64, size, n_features_)
                    : Rows::dense(floats_.data(), Dtype::float32, size, n_features_);
  if (sparse_) {
    rows.columns_ = columns_.data();
    rows.row_starts_ = row_starts_.data();
  }
  return rows;
}

Index RowStore::bytes() const {
  return static_cast<Index>((4 * (floats_.capacity() + columns_.capacity())) +
                            (8 * (doubles_.capacity() + row_starts_.capacity())));
}

}  // namespace arpal
