#include "tile_cache.hpp"

#include <bit>
#include <cstring>

namespace arpal {
namespace {

constexpr Index kFeatureBytes = kTileRows * sizeof(float);

// A stored tile is its table of places, its norms, a feature of zeros and its other features.
Index table_bytes(const Space& space) {
  return space.sparse ? 0 : round_up(space.n_features * 4, 64);
}

bool is_zero(const float* cells) {
  std::uint32_t bits = 0;
  for (int row = 0; row < kTileRows; ++row) bits |= std::bit_cast<std::uint32_t>(cells[row]);
  return bits == 0;
}

}  // namespace

void TileCache::keep_within(const Space& space, Index n_tiles, Index budget_bytes) {
  const Index size = n_tiles * (table_bytes(space) + kFeatureBytes + (4 * tile_floats(space)));
  if (size > budget_bytes) {
    *this = {};
  } else if (!is_kept()) {
    memory_ = Buffer<std::byte>(size);
    runs_.resize(n_tiles);
  }
}

void TileCache::clear() {
  std::ranges::fill(runs_, simd::Run{});
  *n_bytes_used_ = 0;
}

simd::Run TileCache::store(const Space& space, const Tile& tile) {
  std::vector<std::int32_t> places(space.sparse ? 0 : space.n_features);
  std::int32_t n_kept = 0;
  for (Index feature = 0; feature < std::ssize(places); ++feature) {
    if (!is_zero(tile.cells() + (feature * kTileRows))) places[feature] = ++n_kept;
  }
  const Index size = table_bytes(space) + ((2 + n_kept) * kFeatureBytes);
  std::byte* start = memory_.data() + n_bytes_used_->fetch_add(size);
  std::ranges::copy(places, reinterpret_cast<std::int32_t*>(start));
  std::byte* out = start + table_bytes(space);
  std::memcpy(out, tile.norms(), kFeatureBytes);
  std::memset(out + kFeatureBytes, 0, kFeatureBytes);
  for (Index feature = 0; feature < std::ssize(places); ++feature) {
    if (places[feature] == 0) continue;
    std::memcpy(out + ((1 + places[feature]) * kFeatureBytes), tile.cells() + (feature * kTileRows),
                kFeatureBytes);
  }
  return {start, start + size};
}

Tile TileCache::get(const Space& space, const Rows& rows, Index index, Packer& packer) {
  const Rows own = tile_rows(rows, index);
  if (const std::byte* start = run(index).begin) {
    return {own, reinterpret_cast<const float*>(start + table_bytes(space)),
            reinterpret_cast<const std::int32_t*>(start)};
  }
  const Tile tile = packer.pack(space, own);
  if (is_kept()) runs_[index] = store(space, tile);
  return tile;
}

}  // namespace arpal
