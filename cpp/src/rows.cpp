#include "arpal/rows.hpp"

#include <algorithm>

#include "require.hpp"
#include "simd/ops.hpp"

namespace arpal {
namespace {

Index cell_bytes(Dtype dtype) {
  constexpr Index kBytes[] = {2, 4, 8, 1};
  return kBytes[static_cast<int>(dtype)];
}

// Without branches, which short rows would mispredict: columns may only fall where a row starts.
bool is_canonical(std::span<const std::int32_t> columns, std::span<const Index> row_starts,
                  Index n_features) {
  if (!std::ranges::is_sorted(row_starts) || row_starts.front() < 0 ||
      row_starts.back() > std::ssize(columns)) {
    return false;
  }
  const Index first = row_starts.front();
  const Index end = row_starts.back();
  if (end - first < 2) return false;
  // Columns in range are small enough for their differences to keep their sign.
  const auto last_column = static_cast<std::uint32_t>(n_features - 1);
  const auto column = [&](Index cell) { return static_cast<std::uint32_t>(columns[cell]); };
  std::uint32_t signs = column(first) | (last_column - column(first));
  Index n_falls = 0;
  for (Index cell = first + 1; cell < end; ++cell) {
    signs |= column(cell) | (last_column - column(cell));
    n_falls += (column(cell) - column(cell - 1) - 1) >> 31U;
  }
  for (std::size_t row = 1; row < row_starts.size(); ++row) {
    const Index start = std::clamp(row_starts[row], first + 1, end - 1);
    n_falls -= static_cast<Index>(start == row_starts[row]) &
               static_cast<Index>(start != row_starts[row - 1]) &
               static_cast<Index>(columns[start] <= columns[start - 1]);
  }
  return n_falls == 0 && signs >> 31U == 0;
}

}  // namespace

Rows Rows::dense(const void* values, Dtype dtype, Index n_samples, Index n_features,
                 Index row_stride, Index column_stride) {
  require(n_samples >= 0, "the number of rows is negative");
  require(n_features > 0 && n_features <= kMaxFeatures, "X has ", n_features,
          " columns; the supported range is 1 to ", kMaxFeatures);
  Rows rows;
  rows.values_ = static_cast<const std::byte*>(values);
  rows.dtype_ = dtype;
  rows.n_samples_ = n_samples;
  rows.n_underlying_ = n_samples;
  rows.n_features_ = n_features;
  rows.row_stride_ = row_stride;
  rows.column_stride_ = column_stride;
  return rows;
}

Rows Rows::dense(const void* values, Dtype dtype, Index n_samples, Index n_features) {
  const Index bytes = cell_bytes(dtype);
  return dense(values, dtype, n_samples, n_features, n_features * bytes, bytes);
}

Rows Rows::csr(const void* values, Dtype dtype, std::span<const std::int32_t> columns,
               std::span<const Index> row_starts, Index n_features) {
  Rows rows = dense(values, dtype, std::ssize(row_starts) - 1, n_features);
  const bool is_sound = is_canonical(columns, row_starts, n_features);
  for (Index row = 0; !is_sound && row < rows.n_samples_; ++row) {
    const Index start = row_starts[row];
    const Index end = row_starts[row + 1];
    require(0 <= start && start <= end && end <= std::ssize(columns),
            "X has a broken sparse index pointer at row ", row);
    for (Index cell = start, previous = -1; cell < end; previous = columns[cell++]) {
      require(previous < columns[cell] && columns[cell] < n_features,
              "X has unsorted or out-of-range column indices at row ", row);
    }
  }
  rows.columns_ = columns.data();
  rows.row_starts_ = row_starts.data();
  return rows;
}

Rows Rows::select(std::span<const Index> ids) const {
  for (const Index id : ids) {
    require(0 <= id && id < n_underlying_, "row id ", id, " is outside 0 to ", n_underlying_ - 1);
  }
  Rows selection = *this;
  selection.ids_ = ids.data();
  selection.first_ = 0;
  selection.n_samples_ = std::ssize(ids);
  return selection;
}

Rows Rows::scaled(std::span<const double> weights) const {
  require(!weights_ && std::ssize(weights) == n_features_, "rows take one weight per column, once");
  Rows weighted = *this;
  weighted.weights_ = weights.data();
  return weighted;
}

Rows Rows::slice(Index first, Index count) const {
  require(first >= 0 && count >= 0 && first + count <= n_samples_, "slice is out of range");
  Rows part = *this;
  part.first_ += first;
  part.n_samples_ = count;
  return part;
}

void Rows::read(Index row, double* out) const {
  if (!is_sparse()) {
    simd::ops().widen(values_ + (id(row) * row_stride_), dtype_, column_stride_, n_features_, out);
    for (Index i = 0; weights_ && i < n_features_; ++i) out[i] *= weights_[i];
    return;
  }
  thread_local SparseRow cells;
  read(row, cells);
  std::fill_n(out, n_features_, 0.0);
  for (std::size_t i = 0; i < cells.columns.size(); ++i) out[cells.columns[i]] = cells.values[i];
}

void Rows::read(Index row, const double* origin, double scale, float* out) const {
  if (is_sparse() || weights_) {
    std::vector<double> cells(n_features_);
    read(row, cells.data());
    dense(cells.data(), Dtype::float64, 1, n_features_).read(0, origin, scale, out);
  } else {
    simd::ops().narrow(values_ + (id(row) * row_stride_), dtype_, column_stride_, n_features_,
                       origin, scale, out);
  }
}

void Rows::read(Index row, SparseRow& out) const {
  if (is_sparse()) {
    const Index start = row_starts_[id(row)];
    const Index size = row_starts_[id(row) + 1] - start;
    out.columns.assign(columns_ + start, columns_ + start + size);
    out.values.resize(size);
    simd::ops().widen(values_ + (start * column_stride_), dtype_, column_stride_, size,
                      out.values.data());
    for (Index i = 0; weights_ && i < size; ++i) out.values[i] *= weights_[out.columns[i]];
    return;
  }
  out.values.resize(n_features_);
  out.columns.clear();
  read(row, out.values.data());
  for (std::int32_t column = 0; column < n_features_; ++column) {
    if (out.values[column] == 0) continue;
    out.values[out.columns.size()] = out.values[column];
    out.columns.push_back(column);
  }
  out.values.resize(out.columns.size());
}

template <class Visit>
void Rows::for_each_run(const Visit& visit) const {
  const bool is_one_run = !ids_ && (is_sparse() || row_stride_ == n_features_ * column_stride_);
  if (is_one_run) return visit(first_, n_samples_);
  for (Index row = 0; row < n_samples_; ++row) visit(id(row), 1);
}

Index Rows::n_cells() const {
  if (!is_sparse()) return n_samples_ * n_features_;
  Index sum = 0;
  for_each_run([&](Index row, Index count) { sum += row_starts_[row + count] - row_starts_[row]; });
  return sum;
}

void Rows::read_cells(double* out) const {
  for_each_run([&](Index row, Index count) {
    const Index start = is_sparse() ? row_starts_[row] : 0;
    const Index size = is_sparse() ? row_starts_[row + count] - start : count * n_features_;
    const Index offset = is_sparse() ? start * column_stride_ : row * row_stride_;
    simd::ops().widen(values_ + offset, dtype_, column_stride_, size, out);
    for (Index i = 0; weights_ && i < size; ++i) {
      out[i] *= weights_[is_sparse() ? columns_[start + i] : i % n_features_];
    }
    out += size;
  });
}

void Rows::read_pattern(std::vector<Index>& starts, std::vector<std::int32_t>& columns) const {
  starts.resize(n_samples_ + 1);
  starts[0] = 0;
  columns.clear();
  Index* end = starts.data() + 1;
  for_each_run([&](Index row, Index count) {
    const Index* run = row_starts_ + row;
    const Index shift = std::ssize(columns) - run[0];
    end = std::transform(run + 1, run + 1 + count, end, [=](Index at) { return at + shift; });
    columns.insert(columns.end(), columns_ + run[0], columns_ + run[count]);
  });
}

}  // namespace arpal
