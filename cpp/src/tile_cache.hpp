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
  /// If `rough`, cells take 16 bits wherever that hardly moves a row.
  void keep_within(const Space& space, Index n_tiles, Index budget_bytes, bool rough);
  /// Forgets the tiles and keeps the memory.
  void clear();

  /// Tile `index` of `rows`, packed if need be. Different threads may ask for different tiles.
  Tile get(const Space& space, const Rows& rows, Index index, Packer& packer);

  [[nodiscard]] bool is_kept() const { return !entries_.empty(); }
  /// The tile's memory; empty if it is not there.
  [[nodiscard]] simd::Run run(Index index) const {
    return is_kept() ? entries_[index].run : simd::Run{};
  }
  [[nodiscard]] Index bytes() const { return memory_.bytes(); }
  /// The furthest that rounding has moved any scaled row that was ever kept.
  [[nodiscard]] float max_shift() const;

 private:
  struct Entry {
    simd::Run run;
    simd::Rounding rounding{};  // A step of 0 means floats.
  };

  Entry store(const Space& space, const Tile& tile);

  Buffer<std::byte> memory_;
  std::unique_ptr<std::atomic<Index>> n_bytes_used_ = std::make_unique<std::atomic<Index>>();
  std::vector<Entry> entries_;
  bool rough_ = false;
  float earlier_shift_ = 0;
};

}  // namespace arpal
