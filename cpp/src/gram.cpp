#include "gram.hpp"

#include <memory>
#include <numeric>
#include <utility>

#include "centres.hpp"
#include "computed_columns.hpp"

namespace arpal {
namespace {

constexpr Index kFillRows = Index{6} * kTileRows;

}  // namespace

void Gram::add(int code) {
  if (code >= n_codes()) members_.resize(code + 1);
  positions_.push_back(std::ssize(members_[code]));
  members_[code].push_back(std::ssize(codes_));
  codes_.push_back(code);
}

std::vector<Index> Gram::slots(int a, int b) const {
  std::vector<Index> both = members_[a];
  both.insert(both.end(), members_[b].begin(), members_[b].end());
  return both;
}

Index Gram::bytes_with(const std::vector<Index>& capacities) const {
  return 4 * round_up(basis_.size(), kTileRows) * std::reduce(capacities.begin(), capacities.end());
}

Index Gram::bytes() const { return is_resident() ? bytes_with(capacities_) : 0; }

void Gram::refresh_diagonal() {
  const Kernel& kernel = basis_.space().kernel;
  for (Index slot = std::ssize(diagonal_); slot < basis_.size();) {
    const Tile tile = basis_.tile(slot / kTileRows);
    float values[kTileRows];
    std::copy_n(tile.norms(), kTileRows, values);
    float twice_norms[kTileRows];
    std::ranges::transform(values, twice_norms, [](float norm) { return 2 * norm; });
    const float zero = 0;
    simd::ops().apply_kernel(kernel, twice_norms, &zero, 1, values);
    diagonal_.insert(diagonal_.end(), values + (slot % kTileRows), values + tile.rows.n_samples());
    slot = std::ssize(diagonal_);
  }
}

void Gram::refresh(Index budget_bytes, int n_threads) {
  refresh_diagonal();
  std::vector<Index> capacities = capacities_;
  capacities.resize(members_.size());
  for (int code = 0; code < n_codes(); ++code) {
    const Index size = std::ssize(members_[code]);
    if (size > capacities[code]) {
      capacities[code] = round_up(std::max(size, capacities[code] * 5 / 4), 4);
    }
  }
  if (bytes_with(capacities) > budget_bytes) {
    blocks_.clear();
    capacities_.clear();
    n_filled_ = 0;
    return;
  }
  grow(capacities);
  while (n_filled_ < basis_.size()) {
    const Index count = std::min(kFillRows, basis_.size() - n_filled_);
    fill(n_filled_, count, n_threads);
    n_filled_ += count;
  }
}

void Gram::grow(const std::vector<Index>& capacities) {
  // Emptied until the end, so that running out of memory leaves a state that can be refilled.
  auto blocks = std::exchange(blocks_, {});
  const std::vector<Index> old_capacities = std::exchange(capacities_, {});
  const Index n_filled = std::exchange(n_filled_, 0);
  blocks.resize(n_tiles(basis_.rows()));
  for (std::vector<Buffer<float>>& tile : blocks) {
    tile.resize(capacities.size());
    for (std::size_t code = 0; code < capacities.size(); ++code) {
      if (tile[code].bytes() == 4 * kTileRows * capacities[code]) continue;
      Buffer<float> larger(kTileRows * capacities[code]);
      for (Index row = 0; tile[code].bytes() > 0 && row < kTileRows; ++row) {
        std::copy_n(tile[code].data() + (row * old_capacities[code]), old_capacities[code],
                    larger.data() + (row * capacities[code]));
      }
      tile[code] = std::move(larger);
    }
  }
  blocks_ = std::move(blocks);
  capacities_ = capacities;
  n_filled_ = n_filled;
}

// Each pair of slots is computed once, with the later one as the centre, and stored both ways.
void Gram::fill(Index first, Index count, int n_threads) {
  const Centres centres(basis_.space(), basis_.rows().slice(first, count), n_threads);
  const Index n_basis_tiles = ceil_div(first + count, kTileRows);
  const Index step = std::clamp<Index>(n_basis_tiles / 8, 1, 8);
  parallel_for(ceil_div(n_basis_tiles, step), n_threads, [&](Index task, int) {
    float values[kFillRows][kTileRows];
    for (Index tile = task * step; tile < std::min(n_basis_tiles, (task + 1) * step); ++tile) {
      centres.kernel_values(basis_.tile(tile), &values[0][0]);
      const Index start = tile * kTileRows;
      for (Index slot = std::max(first, start); slot < first + count; ++slot) {
        const float* row = values[slot - first];
        const Index n_lanes = std::min<Index>(kTileRows, slot + 1 - start);
        float* down = run(start, codes_[slot]) + positions_[slot];
        const Index stride = capacities_[codes_[slot]];
        for (Index lane = 0; lane < n_lanes; ++lane) {
          down[lane * stride] = row[lane];
          run(slot, codes_[start + lane])[positions_[start + lane]] = row[lane];
        }
      }
    }
  });
}

void Gram::prefetch(int a, int b, Index column) const {
  if (!is_resident()) return;
  for (const int code : {a, b}) {
    // The hardware follows a longer run by itself.
    const Index size = std::min<Index>(std::ssize(members_[code]), 256);
    const float* values = run(slot_of(a, b, column), code);
    for (Index i = 0; i < size; i += 16) __builtin_prefetch(values + i);
  }
}

Gram::ColumnReader Gram::reader(int a, int b) const {
  const Index n_first = std::ssize(members_[a]);
  if (is_resident()) {
    return [this, a, b, n_first](Index column, float* out) {
      const Index slot = slot_of(a, b, column);
      std::copy_n(run(slot, b), members_[b].size(), std::copy_n(run(slot, a), n_first, out));
    };
  }
  return [columns = std::make_shared<ComputedColumns>(basis_, slots(a, b), 1)](
             Index column, float* out) { columns->read({&column, 1}, &out); };
}

}  // namespace arpal
