#pragma once

#include <atomic>
#include <memory>
#include <vector>

#include "tile.hpp"

namespace arpal {

/// Packed tiles, kept between scans. A scan with few new support vectors is bound by reading
/// these, so the features that are zero throughout a tile are left out of it.
class TileCache {
 public:
  /// Keeps tiles from now on if they are sure to fit, and otherwise drops them.
  void keep_within(const Space& space, Index n_tiles, Index budget_bytes);
  /// Forgets the tiles and keeps the memory.
  void clear();

  /// Tile `index` of `rows`, packed if need be. Different threads may ask for different tiles.
  Tile get(const Space& space, const Rows& rows, Index index, Packer& packer);

  [[nodiscard]] bool is_kept() const { return !runs_.empty(); }
  /// The tile's memory; empty if it is not there.
  [[nodiscard]] simd::Run run(Index index) const { return is_kept() ? runs_[index] : simd::Run{}; }
  [[nodiscard]] Index bytes() const { return memory_.bytes(); }

 private:
  simd::Run store(const Space& space, const Tile& tile);

  Buffer<std::byte> memory_;
  std::unique_ptr<std::atomic<Index>> n_bytes_used_ = std::make_unique<std::atomic<Index>>();
  std::vector<simd::Run> runs_;
};

}  // namespace arpal
