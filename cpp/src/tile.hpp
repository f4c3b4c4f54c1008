// Rows in the form that the inner loops read: shifted, scaled, single precision, 32 at a time.
#pragma once

#include <algorithm>
#include <vector>

#include "arpal/kernel.hpp"
#include "buffer.hpp"
#include "parallel.hpp"
#include "simd/ops.hpp"

namespace arpal {

using simd::kTileRows;

/// The factor that folds gamma into the rows, which also brings any units into float range.
double row_scale(const Space& space);
/// The largest squared norm of a scaled row whose kernel values stay finite.
double squared_norm_limit(const Kernel& kernel);

inline Index n_tiles(const Rows& rows) { return ceil_div(rows.n_samples(), kTileRows); }

inline Rows tile_rows(const Rows& rows, Index tile) {
  const Index first = tile * kTileRows;
  return rows.slice(first, std::min<Index>(kTileRows, rows.n_samples() - first));
}

/// A packed tile holds its rows' squared norms and then, in a dense space, each feature's cells.
/// A sparse space reads the cells from the rows themselves. Unused lanes are zero.
inline Index tile_floats(const Space& space) {
  return kTileRows * (space.sparse ? 1 : 1 + space.n_features);
}

struct Tile {
  Rows rows;
  const float* packed;
  const std::int32_t* places =
      nullptr;  ///< Where each feature is among the cells, if not in order.

  [[nodiscard]] const float* norms() const { return packed; }
  [[nodiscard]] const float* cells() const { return packed + kTileRows; }
};

/// A sparse row, scaled.
struct ScaledRow {
  SparseRow raw;
  std::vector<float> values;

  void read(const Rows& rows, Index row, double scale);
};

/// Scratch memory for one thread.
class Packer {
 public:
  /// Packs at most kTileRows rows into `out`. Throws, naming the row, if one cannot be used.
  Tile pack(const Space& space, const Rows& rows, float* out);
  /// The same into its own memory, valid until the next call.
  Tile pack(const Space& space, const Rows& rows) {
    return pack(space, rows, own_.reserve(tile_floats(space)));
  }
  /// That memory, for a tile that is made elsewhere.
  float* scratch(Index size) { return own_.reserve(size); }

 private:
  void pack_dense(const Space& space, const Rows& rows, float* out);
  void pack_sparse(const Space& space, const Rows& rows, float* out);

  Buffer<float> narrow_;
  Buffer<float> own_;
  ScaledRow sparse_;
  std::vector<float> stacked_;
};

}  // namespace arpal
