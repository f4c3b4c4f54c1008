#include "sparse_block.hpp"

#include <utility>

namespace arpal {

SparseBlock::SparseBlock(std::span<const double> origin, double scale) : scale_(scale) {
  if (origin.empty()) return;
  Rows::dense(origin.data(), Dtype::float64, 1, std::ssize(origin)).read(0, origin_);
}

void SparseBlock::read(const Rows& rows) {
  rows.read_pattern(starts, columns);
  values.resize(columns.size());
  rows.read_cells(values.data());
  if (!origin_.columns.empty()) shift();
  if (scale_ == 1) return;
  for (double& value : values) value *= scale_;
}

void SparseBlock::shift() {
  const std::vector<std::int32_t> old_columns = std::exchange(columns, {});
  const std::vector<double> old_values = std::exchange(values, {});
  Index cell = 0;
  for (Index& end : std::span(starts).subspan(1)) {
    const auto copy_until = [&](Index column) {
      for (; cell < end && old_columns[cell] < column; ++cell) {
        columns.push_back(old_columns[cell]);
        values.push_back(old_values[cell]);
      }
    };
    for (std::size_t i = 0; i < origin_.columns.size(); ++i) {
      copy_until(origin_.columns[i]);
      const bool is_stored = cell < end && old_columns[cell] == origin_.columns[i];
      columns.push_back(origin_.columns[i]);
      values.push_back((is_stored ? old_values[cell++] : 0) - origin_.values[i]);
    }
    copy_until(kMaxFeatures);
    end = std::ssize(columns);
  }
}

}  // namespace arpal
