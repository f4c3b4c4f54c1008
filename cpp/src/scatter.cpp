#include "scatter.hpp"

#include <cmath>

#include "tile.hpp"

namespace arpal {
namespace {

using simd::kPanelRows;

// Rows summed in single precision before the sum is added in double.
constexpr Index kBlockRows = 256;
constexpr Index kBlocksPerPass = 8;
// The pool's inner loop with the roles swapped: lanes are features, and the sum runs over rows.
constexpr Index kBandFeatures = Index{2} * kPanelRows;

// Rows of a pass, shifted and scaled, stored [block][tile of features][row][kTileRows].
class Pass {
 public:
  explicit Pass(Index width)
      : width_(width),
        n_tiles_(ceil_div(width, kTileRows)),
        cells_(kBlocksPerPass * n_tiles_ * kBlockRows * kTileRows) {}

  void load(const Rows& rows, const std::vector<double>& origin, const std::vector<double>& scales,
            int n_threads) {
    n_rows_ = rows.n_samples();
    parallel_for(ceil_div(n_rows_, kBlockRows), n_threads, [&](Index block, int) {
      std::vector<double> wide(n_tiles_ * kTileRows);
      for (Index row = 0; row < block_size(block); ++row) {
        rows.read((block * kBlockRows) + row, wide.data());
        for (Index i = 0; i < width_; ++i) wide[i] = (wide[i] - origin[i]) * scales[i];
        for (Index index = 0; index < n_tiles_; ++index) {
          std::transform(&wide[index * kTileRows], &wide[index * kTileRows] + kTileRows,
                         tile(block, index) + (row * kTileRows),
                         [](double cell) { return static_cast<float>(cell); });
        }
      }
    });
  }

  /// Adds the products of a few features with all later ones to their rows of `sums`.
  void add_products(Index first_feature, Index n_features, double* sums) const {
    std::int32_t active[kBlockRows];
    float values[(kBlockRows + 1) * kPanelRows];
    simd::ReadAhead nothing;
    float products[kPanelRows * kTileRows];
    for (Index block = 0; block * kBlockRows < n_rows_; ++block) {
      const float* columns[kPanelRows];
      for (Index i = 0; i < n_features; ++i) {
        columns[i] =
            tile(block, (first_feature + i) / kTileRows) + ((first_feature + i) % kTileRows);
      }
      Index n_active = 0;
      for (Index row = 0; row < block_size(block); ++row) {
        Index n_used = 0;
        for (Index i = 0; i < n_features; ++i) {
          values[(n_active * n_features) + i] = columns[i][row * kTileRows];
          n_used += static_cast<Index>(columns[i][row * kTileRows] != 0);
        }
        active[n_active] = static_cast<std::int32_t>(row);
        n_active += static_cast<Index>(n_used > 0);
      }
      for (Index index = first_feature / kTileRows; n_active > 0 && index < n_tiles_; ++index) {
        simd::ops().dots({active, values, n_active, static_cast<int>(n_features)},
                         tile(block, index), nullptr, nothing, products);
        const Index start = index * kTileRows;
        for (Index i = 0; i < n_features; ++i) {
          simd::ops().add_scaled(products + (i * kTileRows), 1,
                                 std::min<Index>(kTileRows, width_ - start),
                                 sums + (i * width_) + start);
        }
      }
    }
  }

 private:
  [[nodiscard]] Index block_size(Index block) const {
    return std::min(kBlockRows, n_rows_ - (block * kBlockRows));
  }
  [[nodiscard]] float* tile(Index block, Index index) const {
    return cells_.data() + (((block * n_tiles_) + index) * kBlockRows * kTileRows);
  }

  Index width_;
  Index n_tiles_;
  Index n_rows_ = 0;
  Buffer<float> cells_;
};

}  // namespace

void add_scatter(const Rows& rows, const Profile& profile, std::span<double> scatter,
                 int n_threads) {
  const Index width = rows.n_features();
  const std::vector<double> origin = profile.origin();
  // Powers of two bring any units into float range without rounding.
  std::vector<double> scales(width, 1);
  for (Index i = 0; i < width; ++i) {
    if (profile.variance[i] > 0) scales[i] = std::exp2(-std::logb(std::sqrt(profile.variance[i])));
  }

  std::vector<double> sums(width * width);
  Pass pass(width);
  for (Index first = 0; first < rows.n_samples(); first += kBlocksPerPass * kBlockRows) {
    pass.load(rows.slice(first, std::min(kBlocksPerPass * kBlockRows, rows.n_samples() - first)),
              origin, scales, n_threads);
    parallel_for(ceil_div(width, kBandFeatures), n_threads, [&](Index band, int) {
      const Index end = std::min(width, (band + 1) * kBandFeatures);
      for (Index feature = band * kBandFeatures; feature < end; feature += kPanelRows) {
        pass.add_products(feature, std::min<Index>(kPanelRows, end - feature),
                          &sums[feature * width]);
      }
    });
  }

  const auto n_samples = static_cast<double>(rows.n_samples());
  for (Index i = 0; i < width; ++i) {
    for (Index j = i; j < width; ++j) {
      scatter[(i * width) + j] +=
          (sums[(i * width) + j] / scales[i] / scales[j]) -
          (n_samples * (profile.mean[i] - origin[i]) * (profile.mean[j] - origin[j]));
    }
  }
}

}  // namespace arpal
