// Blocks of kernel values: a tile of rows against a list of centres. Dense and sparse pools
// differ here and in tile.cpp, and nowhere above.
#pragma once

#include <vector>

#include "tile.hpp"

namespace arpal {

/// Rows prepared for multiplying with many tiles. The space and the rows must outlive it.
/// Results are laid out [centre][kTileRows]. Safe to use from many threads.
class Centres {
 public:
  Centres(const Space& space, const Rows& rows, int n_threads);

  [[nodiscard]] Index size() const { return rows_.n_samples(); }
  /// Squared norms of the shifted, scaled rows.
  [[nodiscard]] const std::vector<float>& norms() const { return norms_; }

  /// Dot products of the shifted, scaled rows.
  void dots(const Tile& tile, float* out, simd::ReadAhead* ahead = nullptr) const;
  void kernel_values(const Tile& tile, float* out, simd::ReadAhead* ahead = nullptr) const;

 private:
  struct OwnedPanel {
    std::vector<std::int32_t> features;
    std::vector<float> values;
    int n_rows = 0;
  };

  void build_panels(int n_threads);
  void build_postings();
  void far_rbf_values(const Tile& tile, float* dots) const;

  const Space& space_;
  Rows rows_;
  std::vector<float> norms_;
  float max_norm_ = 0;
  std::vector<OwnedPanel> panels_;
  std::vector<std::uint32_t> posting_starts_;
  std::vector<std::int32_t> posting_rows_;
  std::vector<float> posting_values_;
};

/// Calls visit(tile number, values) with the kernel values of each tile of `rows`, in parallel.
void for_each_block(const Space& space, const Rows& rows, const Centres& centres, int n_threads,
                    const std::function<void(Index, const float*)>& visit);

/// Writes those values row-major, rows x centres.
void write_blocks(const Space& space, const Rows& rows, const Centres& centres, int n_threads,
                  std::span<float> out);

}  // namespace arpal
