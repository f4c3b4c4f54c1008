#pragma once

#include <vector>

#include "row_store.hpp"
#include "tile.hpp"

namespace arpal {

/// The rows that models are made of. A row keeps its slot for good, so caches can key on it.
class Basis {
 public:
  explicit Basis(Space space);

  /// Copies the rows, with one id each. A failure changes nothing.
  void append(const Rows& rows, std::span<const Index> ids, int n_threads = 1);

  [[nodiscard]] const Space& space() const { return space_; }
  [[nodiscard]] Index size() const { return std::ssize(ids_); }
  [[nodiscard]] Index id(Index slot) const { return ids_[slot]; }
  /// Views and tiles are valid until the next append.
  [[nodiscard]] Rows rows() const { return store_.view(); }
  [[nodiscard]] Tile tile(Index index) const {
    return {tile_rows(rows(), index), tiles_[index].data()};
  }
  [[nodiscard]] Index bytes() const;

 private:
  Space space_;
  RowStore store_;
  std::vector<Index> ids_;
  std::vector<Buffer<float>> tiles_;
};

}  // namespace arpal
