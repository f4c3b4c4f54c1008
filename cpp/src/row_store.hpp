#pragma once

#include <vector>

#include "arpal/rows.hpp"

namespace arpal {

/// Lossless copies of rows, in single precision until a row needs more.
class RowStore {
 public:
  RowStore(Index n_features, bool sparse) : n_features_(n_features), sparse_(sparse) {}

  void append(const Rows& rows);
  /// Valid until the next append.
  [[nodiscard]] Rows view() const;
  [[nodiscard]] Index bytes() const;

 private:
  Index n_features_;
  bool sparse_;
  bool wide_ = false;
  std::vector<float> floats_;
  std::vector<double> doubles_;
  std::vector<std::int32_t> columns_;
  std::vector<Index> row_starts_{0};
};

}  // namespace arpal
