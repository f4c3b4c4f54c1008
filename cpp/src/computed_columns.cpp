#include "computed_columns.hpp"

#include <utility>

#include "centres.hpp"

namespace arpal {

ComputedColumns::ComputedColumns(const Basis& basis, std::vector<Index> slots, int n_threads)
    : space_(basis.space()),
      slots_(std::move(slots)),
      rows_(basis.rows().select(slots_)),
      packed_(n_tiles(rows_) * tile_floats(space_)),
      n_threads_(n_threads) {
  std::vector<Packer> packers(n_workers(n_threads));
  parallel_for(n_tiles(rows_), n_threads, [&](Index tile, int worker) {
    packers[worker].pack(space_, tile_rows(rows_, tile), packed(tile));
  });
}

void ComputedColumns::read(std::span<const Index> columns, float* const* out) const {
  constexpr Index kTaskTiles = 16;
  std::vector<Index> slots;
  for (const Index column : columns) slots.push_back(slots_[column]);
  const Centres centres(space_, rows_.select(slots), 1);
  parallel_for(ceil_div(n_tiles(rows_), kTaskTiles), n_threads_, [&](Index task, int) {
    const Buffer<float> values(centres.size() * kTileRows);
    const Index end = std::min(n_tiles(rows_), (task + 1) * kTaskTiles);
    for (Index index = task * kTaskTiles; index < end; ++index) {
      const Tile tile{tile_rows(rows_, index), packed(index)};
      const simd::Run next{reinterpret_cast<const std::byte*>(packed(index + 1)),
                           reinterpret_cast<const std::byte*>(packed(std::min(index + 2, end)))};
      simd::ReadAhead ahead{next};
      centres.kernel_values(tile, values.data(), &ahead);
      for (Index i = 0; i < centres.size(); ++i) {
        std::copy_n(values.data() + (i * kTileRows), tile.rows.n_samples(),
                    out[i] + (index * kTileRows));
      }
    }
  });
}

}  // namespace arpal
