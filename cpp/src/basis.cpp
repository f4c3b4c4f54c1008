#include "basis.hpp"

#include <utility>

#include "require.hpp"

namespace arpal {

Basis::Basis(Space space) : space_(std::move(space)), store_(space_.n_features, space_.sparse) {
  require(
      space_.origin.empty() || (!space_.sparse && std::ssize(space_.origin) == space_.n_features),
      "the origin needs a dense space and one value per feature");
}

void Basis::append(const Rows& rows, std::span<const Index> ids, int n_threads) {
  // Pack first, since that is what can refuse a row. The new rows fill up the last tile.
  const Index n_filled = size() % kTileRows;
  const Index n_joining = n_filled == 0 ? 0 : std::min(rows.n_samples(), kTileRows - n_filled);
  const Rows rest = rows.slice(n_joining, rows.n_samples() - n_joining);
  std::vector<Packer> packers(n_workers(n_threads));
  std::vector<Buffer<float>> added;
  while (std::ssize(added) < n_tiles(rest)) added.emplace_back(tile_floats(space_));
  parallel_for(n_tiles(rest), n_threads, [&](Index tile, int worker) {
    packers[worker].pack(space_, tile_rows(rest, tile), added[tile].data());
  });
  if (n_joining > 0) {
    const float* joining = packers[0].pack(space_, rows.slice(0, n_joining)).packed;
    for (Index at = 0; at < tile_floats(space_); at += kTileRows) {
      std::copy_n(joining + at, n_joining, tiles_.back().data() + at + n_filled);
    }
  }
  store_.append(rows);
  std::ranges::move(added, std::back_inserter(tiles_));
  ids_.insert(ids_.end(), ids.begin(), ids.end());
}

Index Basis::bytes() const {
  return store_.bytes() + (8 * size()) + (4 * std::ssize(tiles_) * tile_floats(space_));
}

}  // namespace arpal
