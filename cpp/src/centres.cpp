#include "centres.hpp"

#include <cmath>
#include <limits>

#include "require.hpp"

namespace arpal {
namespace {

using simd::kPanelRows;

// Past this sum of scaled squared norms, |x|^2 + |z|^2 - 2 x.z loses more than about 1e-5.
constexpr float kFarNorms = 128;
// exp(-20) is below the rounding of any sum of kernel values.
constexpr float kNegligibleExponent = 20;

double squared_distance(const SparseRow& a, const SparseRow& b) {
  double sum = 0;
  std::size_t i = 0;
  std::size_t j = 0;
  const auto column = [](const SparseRow& row, std::size_t at) {
    return at < row.columns.size() ? row.columns[at] : kMaxFeatures;
  };
  while (i < a.columns.size() || j < b.columns.size()) {
    const Index next = std::min(column(a, i), column(b, j));
    double difference = column(a, i) == next ? a.values[i++] : 0;
    if (column(b, j) == next) difference -= b.values[j++];
    sum += difference * difference;
  }
  return sum;
}

}  // namespace

Centres::Centres(const Space& space, const Rows& rows, int n_threads)
    : space_(space), rows_(rows), norms_(rows.n_samples()) {
  if (size() == 0) return;
  space.sparse ? build_postings() : build_panels(n_threads);
  max_norm_ = *std::ranges::max_element(norms_);
}

void Centres::build_panels(int n_threads) {
  constexpr Index kGroup = Index{kTileRows / kPanelRows} * kPanelRows;
  panels_.resize(ceil_div(size(), kPanelRows));
  std::vector<Packer> packers(n_workers(n_threads));
  parallel_for(ceil_div(size(), kGroup), n_threads, [&](Index group, int worker) {
    const Index first = group * kGroup;
    const Index count = std::min(kGroup, size() - first);
    const Tile tile = packers[worker].pack(space_, rows_.slice(first, count));
    std::copy_n(tile.norms(), count, &norms_[first]);
    std::vector<std::int32_t> features(space_.n_features);
    std::vector<float> values(space_.n_features * kPanelRows);
    for (Index lane = 0; lane < count; lane += kPanelRows) {
      const Index n_rows = std::min<Index>(kPanelRows, count - lane);
      Index n_active = 0;
      for (Index feature = 0; feature < space_.n_features; ++feature) {
        // Lanes past the last row are zero, and the next feature overwrites them.
        const float* cells = tile.cells() + (feature * kTileRows) + lane;
        Index n_used = 0;
        for (Index row = 0; row < kPanelRows; ++row) {
          values[(n_active * n_rows) + row] = cells[row];
          n_used += static_cast<Index>(cells[row] != 0);
        }
        features[n_active] = static_cast<std::int32_t>(feature);
        n_active += static_cast<Index>(n_used > 0);
      }
      panels_[(first + lane) / kPanelRows] = {{features.data(), features.data() + n_active},
                                              {values.data(), values.data() + (n_active * n_rows)},
                                              static_cast<int>(n_rows)};
    }
  });
}

void Centres::build_postings() {
  Packer packer;
  ScaledRow cells;
  // Counts sit two places on, so that filling the lists leaves each start in its own place.
  posting_starts_.assign(space_.n_features + 2, 0);
  for (Index tile = 0; tile < n_tiles(rows_); ++tile) {
    const Tile packed = packer.pack(space_, tile_rows(rows_, tile));
    std::copy_n(packed.norms(), packed.rows.n_samples(), &norms_[tile * kTileRows]);
  }
  for (Index row = 0; row < size(); ++row) {
    rows_.read(row, cells.raw);
    for (const std::int32_t feature : cells.raw.columns) ++posting_starts_[feature + 2];
  }
  std::vector<std::int32_t> common;
  std::vector<bool> is_common(space_.n_features);
  Index total = 0;
  for (std::int32_t feature = 0; feature < space_.n_features; ++feature) {
    Index count = posting_starts_[feature + 2];
    if (count * 8 > size()) {
      is_common[feature] = true;
      common.push_back(feature);
      count = size();
    }
    total += count;
    posting_starts_[feature + 2] = static_cast<std::uint32_t>(total);
  }
  require(total <= std::numeric_limits<std::uint32_t>::max(),
          "the support vectors have too many non-zero cells");
  posting_rows_.resize(total);
  posting_values_.resize(total);
  for (Index row = 0; row < size(); ++row) {
    cells.read(rows_, row, row_scale(space_));
    for (std::size_t i = 0; i < cells.values.size(); ++i) {
      const std::int32_t feature = cells.raw.columns[i];
      std::uint32_t& next = posting_starts_[feature + 1];
      const Index place = is_common[feature] ? next + row : next++;
      posting_rows_[place] = static_cast<std::int32_t>(row);
      posting_values_[place] = cells.values[i];
    }
  }
  for (const std::int32_t feature : common) {
    posting_starts_[feature + 1] += static_cast<std::uint32_t>(size());
  }
}

void Centres::dots(const Tile& tile, float* out, simd::ReadAhead* ahead) const {
  const simd::Ops& ops = simd::ops();
  simd::ReadAhead nothing;
  for (const OwnedPanel& panel : panels_) {
    ops.dots({panel.features.data(), panel.values.data(), std::ssize(panel.features), panel.n_rows},
             tile.cells(), tile.places, ahead != nullptr ? *ahead : nothing, out);
    out += Index{kPanelRows} * kTileRows;
  }
  if (posting_starts_.empty()) return;

  const simd::Postings postings{posting_starts_.data(), posting_rows_.data(),
                                posting_values_.data(), size()};
  thread_local ScaledRow cells;
  thread_local std::vector<float> sums;
  for (Index row = 0; row < kTileRows; ++row) {
    sums.assign(size(), 0.F);
    if (row < tile.rows.n_samples()) {
      cells.read(tile.rows, row, row_scale(space_));
      ops.sparse_dots(postings, cells.raw.columns.data(), cells.values.data(),
                      std::ssize(cells.values), sums.data());
    }
    for (Index centre = 0; centre < size(); ++centre)
      out[(centre * kTileRows) + row] = sums[centre];
  }
}

void Centres::kernel_values(const Tile& tile, float* out, simd::ReadAhead* ahead) const {
  dots(tile, out, ahead);
  if (space_.kernel.type == KernelType::rbf &&
      max_norm_ + *std::max_element(tile.norms(), tile.norms() + kTileRows) > kFarNorms) {
    far_rbf_values(tile, out);
  } else {
    simd::ops().apply_kernel(space_.kernel, tile.norms(), norms_.data(), size(), out);
  }
}

// Rows far from the origin but close to each other get their distance from the raw cells.
void Centres::far_rbf_values(const Tile& tile, float* dots) const {
  std::vector<SparseRow> rows(tile.rows.n_samples());
  std::vector<bool> is_read(rows.size());
  SparseRow centre_cells;
  const float rounding = 0x1p-22F * (8 + std::sqrt(static_cast<float>(space_.n_features)));
  for (Index centre = 0; centre < size(); ++centre, dots += kTileRows) {
    int doubtful[kTileRows];
    int n_doubtful = 0;
    for (int row = 0; row < tile.rows.n_samples(); ++row) {
      const float norms = tile.norms()[row] + norms_[centre];
      if (norms > kFarNorms && norms - (2 * dots[row]) < kNegligibleExponent + (rounding * norms)) {
        doubtful[n_doubtful++] = row;
      }
    }
    simd::ops().apply_kernel(space_.kernel, tile.norms(), &norms_[centre], 1, dots);
    if (n_doubtful > 0) rows_.read(centre, centre_cells);
    for (const int row : std::span(doubtful, n_doubtful)) {
      if (!is_read[row]) tile.rows.read(row, rows[row]);
      is_read[row] = true;
      const double exponent = space_.kernel.gamma * squared_distance(rows[row], centre_cells);
      dots[row] = exponent < kNegligibleExponent ? static_cast<float>(std::exp(-exponent)) : 0;
    }
  }
}

void for_each_block(const Space& space, const Rows& rows, const Centres& centres, int n_threads,
                    const std::function<void(Index, const float*)>& visit) {
  struct Scratch {
    Packer packer;
    Buffer<float> values;
  };
  std::vector<Scratch> scratch(n_workers(n_threads));
  parallel_for(n_tiles(rows), n_threads, [&](Index tile, int worker) {
    float* values = scratch[worker].values.reserve(centres.size() * kTileRows);
    centres.kernel_values(scratch[worker].packer.pack(space, tile_rows(rows, tile)), values);
    visit(tile, values);
  });
}

void write_blocks(const Space& space, const Rows& rows, const Centres& centres, int n_threads,
                  std::span<float> out) {
  const Index width = centres.size();
  require(std::ssize(out) == rows.n_samples() * width, "the output has the wrong size");
  for_each_block(space, rows, centres, n_threads, [&](Index tile, const float* values) {
    const Index count = tile_rows(rows, tile).n_samples();
    float* block = out.data() + (tile * kTileRows * width);
    for (Index first = 0; first < width; first += 128) {
      for (Index row = 0; row < count; ++row) {
        for (Index centre = first; centre < std::min(width, first + 128); ++centre) {
          block[(row * width) + centre] = values[(centre * kTileRows) + row];
        }
      }
    }
  });
}

}  // namespace arpal
