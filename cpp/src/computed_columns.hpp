#pragma once

#include <span>
#include <vector>

#include "basis.hpp"

namespace arpal {

/// The kernel matrix of some rows of a basis, packed so that any few columns are one pass over
/// them.
class ComputedColumns {
 public:
  ComputedColumns(const Basis& basis, std::vector<Index> slots, int n_threads);
  ComputedColumns(const ComputedColumns&) = delete;
  ComputedColumns& operator=(const ComputedColumns&) = delete;

  /// Writes columns[i] to out[i].
  void read(std::span<const Index> columns, float* const* out) const;

 private:
  [[nodiscard]] float* packed(Index tile) const {
    return packed_.data() + (tile * tile_floats(space_));
  }

  const Space& space_;
  std::vector<Index> slots_;
  Rows rows_;
  Buffer<float> packed_;
  int n_threads_;
};

}  // namespace arpal
