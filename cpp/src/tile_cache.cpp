#include "tile_cache.hpp"

#include <bit>
#include <cmath>
#include <cstring>

namespace arpal {
namespace {

constexpr Index kFeatureBytes = kTileRows * sizeof(float);
// This adds about as much doubt to a kernel value as its own 16 bits do.
constexpr float kMaxShift = 6e-5F;
// Narrower rows are a small part of what a scan reads.
constexpr Index kMinRoundedFeatures = 64;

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

void TileCache::keep_within(const Space& space, Index n_tiles, Index budget_bytes, bool rough) {
  const Index size = n_tiles * (table_bytes(space) + kFeatureBytes + (4 * tile_floats(space)));
  if (size > budget_bytes || rough != rough_) {
    clear();
    entries_.clear();
    memory_ = {};
    rough_ = rough;
  }
  if (size <= budget_bytes && !is_kept()) {
    memory_ = Buffer<std::byte>(size);
    entries_.resize(n_tiles);
  }
}

void TileCache::clear() {
  earlier_shift_ = max_shift();
  std::ranges::fill(entries_, Entry{});
  *n_bytes_used_ = 0;
}

float TileCache::max_shift() const {
  float squared = 0;
  for (const Entry& entry : entries_) squared = std::max(squared, entry.rounding.squared_shift);
  return std::max(earlier_shift_, std::sqrt(squared));
}

TileCache::Entry TileCache::store(const Space& space, const Tile& tile) {
  thread_local Buffer<float> gathered;
  thread_local Buffer<std::int16_t> rounded;
  std::vector<std::int32_t> places(space.sparse ? 0 : space.n_features);
  float* cells = gathered.reserve(tile_floats(space));
  std::fill_n(cells, kTileRows, 0.F);
  Index n_kept = 1;
  for (Index feature = 0; feature < std::ssize(places); ++feature) {
    const float* own = tile.cells() + (feature * kTileRows);
    if (is_zero(own)) continue;
    places[feature] = static_cast<std::int32_t>(n_kept);
    std::memcpy(cells + (n_kept++ * kTileRows), own, kFeatureBytes);
  }

  simd::Rounding rounding{};
  float rounded_norms[kTileRows];
  if (rough_ && n_kept > kMinRoundedFeatures) {
    rounding =
        simd::ops().round_cells(cells, n_kept, rounded.reserve(tile_floats(space)), rounded_norms);
    if (!(rounding.squared_shift <= kMaxShift * kMaxShift)) rounding = {};
  }
  const bool is_rounded = rounding.step > 0;
  const Index cell_bytes = n_kept * kFeatureBytes / (is_rounded ? 2 : 1);
  const Index size = table_bytes(space) + kFeatureBytes + cell_bytes;
  std::byte* start = memory_.data() + n_bytes_used_->fetch_add(size);
  std::ranges::copy(places, reinterpret_cast<std::int32_t*>(start));
  std::byte* out = start + table_bytes(space);
  std::memcpy(out, is_rounded ? rounded_norms : tile.norms(), kFeatureBytes);
  std::memcpy(out + kFeatureBytes, is_rounded ? static_cast<void*>(rounded.data()) : cells,
              cell_bytes);
  return {{start, start + size}, rounding};
}

Tile TileCache::get(const Space& space, const Rows& rows, Index index, Packer& packer) {
  const Rows own = tile_rows(rows, index);
  if (run(index).begin == nullptr) {
    const Tile tile = packer.pack(space, own);
    if (is_kept()) entries_[index] = store(space, tile);
    return tile;
  }
  const auto [stored, rounding] = entries_[index];
  const auto* places = reinterpret_cast<const std::int32_t*>(stored.begin);
  const auto* norms = reinterpret_cast<const float*>(stored.begin + table_bytes(space));
  if (rounding.step == 0) return {own, norms, places};
  const auto* cells = reinterpret_cast<const std::int16_t*>(norms + kTileRows);
  const Index n_kept = (reinterpret_cast<const std::int16_t*>(stored.end) - cells) / kTileRows;
  float* expanded = packer.scratch(kTileRows + tile_floats(space));
  std::memcpy(expanded, norms, kFeatureBytes);
  simd::ops().expand_cells(cells, n_kept, rounding.step, expanded + kTileRows);
  return {own, expanded, places};
}

}  // namespace arpal
