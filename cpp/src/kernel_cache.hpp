#pragma once

#include <span>
#include <vector>

#include "buffer.hpp"
#include "simd/ops.hpp"

namespace arpal {

/// Columns of kernel values, one per support vector, over a fixed list of tiles.
/// Columns are stored in chunks, tile by tile, so that a scan reads memory in long runs.
class KernelCache {
 public:
  KernelCache(Index n_tiles, bool compact, Index budget_bytes);

  /// Makes room within `budget_bytes` for as many of `slots` as fit, and returns those that have
  /// no values yet. Fill the ones that have a column(), then call commit().
  std::vector<Index> plan(std::span<const Index> slots, Index budget_bytes);
  void commit();
  /// Gives row i the 16-bit values that row from[i] had.
  void permute(std::span<const Index> from, int n_threads);

  /// The slot's values for the first tile, or null. Each further tile is tile_stride() on.
  [[nodiscard]] std::byte* column(Index slot) const;
  [[nodiscard]] Index tile_stride() const { return chunk_columns_ * entry_bytes(); }
  /// Appends the memory that holds a tile's values.
  void list_runs(Index tile, std::vector<simd::Run>& runs) const;

  [[nodiscard]] bool compact() const { return compact_; }
  [[nodiscard]] Index bytes() const { return std::ssize(chunks_) * chunk_bytes(); }
  [[nodiscard]] Index n_missing(std::span<const Index> slots) const;
  [[nodiscard]] Index bytes_for(Index n_columns) const;

 private:
  static constexpr Index kNone = -1;

  struct Place {
    Index slot = kNone;
    Index last_used = 0;
    bool filled = false;
  };

  [[nodiscard]] Index entry_bytes() const { return Index{simd::kTileRows} * (compact_ ? 2 : 4); }
  [[nodiscard]] Index chunk_bytes() const { return n_tiles_ * tile_stride(); }
  void evict(Place& place);
  std::vector<Index> free_places(Index wanted, Index max_chunks);

  Index n_tiles_;
  bool compact_;
  Index chunk_columns_ = 128;
  Index n_plans_ = 0;
  Index n_places_filled_ = 0;  // Up to the last one with values.
  std::vector<Buffer<std::byte>> chunks_;
  std::vector<Place> places_;
  std::vector<Index> place_of_slot_;
};

}  // namespace arpal
