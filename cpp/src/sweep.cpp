#include "sweep.hpp"

#include <cstring>
#include <utility>

#include "centres.hpp"
#include "linear.hpp"

namespace arpal {
namespace {

// Up to here, preparing the rows as centres is cheaper than preparing the support vectors.
constexpr Index kFewRows = Index{4} * kTileRows;
// With more new columns than this, packing the rows again is a small part of a scan.
constexpr Index kFewColumns = 128;
// The steepest slope of exp(-x^2).
constexpr double kRbfSlope = 0.86;

bool is_bounded(KernelType type) { return type != KernelType::linear && type != KernelType::poly; }

std::vector<Source> sources_in_order(Index size) {
  std::vector<Source> sources(size);
  for (Index i = 0; i < size; ++i) sources[i].position = i;
  return sources;
}

}  // namespace

ErrorBound Sweep::run(const Model& model, bool approximate, const ScanOptions& options,
                      const TileVisitor& visit) {
  if (rows_.n_samples() == 0) return {};
  if (basis_ != model.basis()) {
    *this = Sweep(rows_);
    basis_ = model.basis();
  }
  if (is_worth_collapsing(model)) {
    run_weights(model, options, visit);
    return {};
  }
  if (rows_.n_samples() <= kFewRows && options.cache_bytes <= 0) {
    run_few_rows(model, options.n_threads, visit);
    return {};
  }
  return run_support_vectors(model, approximate, options, visit);
}

void Sweep::reorder(const Rows& rows, std::span<const Index> from, int n_threads) {
  rows_ = rows;
  tiles_.clear();
  // Taken out meanwhile, so that an interruption leaves no cache rather than a half-moved one.
  std::optional<KernelCache> cache = std::exchange(cache_, std::nullopt);
  if (cache) cache->permute(from, n_threads);
  cache_ = std::move(cache);
}

void Sweep::run_few_rows(const Model& model, int n_threads, const TileVisitor& visit) const {
  const Index n_basis_tiles = n_tiles(basis_->rows());
  std::vector<bool> is_needed(n_basis_tiles);
  for (const Index slot : model.support()) is_needed[slot / kTileRows] = true;

  const Centres centres(model.space(), rows_, 1);
  const Index block_floats = n_basis_tiles * kTileRows * kTileRows;
  const Buffer<float> blocks(n_tiles(rows_) * block_floats);
  parallel_for(n_basis_tiles, n_threads, [&](Index basis_tile, int) {
    if (!is_needed[basis_tile]) return;
    float values[kFewRows][kTileRows];
    centres.kernel_values(basis_->tile(basis_tile), &values[0][0]);
    for (Index row = 0; row < n_tiles(rows_) * kTileRows; ++row) {
      float* out = blocks.data() + (row / kTileRows * block_floats) +
                   (basis_tile * kTileRows * kTileRows) + (row % kTileRows);
      for (Index lane = 0; lane < kTileRows; ++lane) {
        out[lane * kTileRows] = row < rows_.n_samples() ? values[row][lane] : 0;
      }
    }
  });
  const Decisions decisions(model.machines(), sources_in_order(basis_->size()), 0);
  parallel_for(n_tiles(rows_), n_threads, [&](Index tile, int) {
    visit({decisions, tile, tile_rows(rows_, tile).n_samples(),
           blocks.data() + (tile * block_floats)});
  });
}

void Sweep::run_weights(const Model& model, const ScanOptions& options, const TileVisitor& visit) {
  cache_.reset();
  tiles_.keep_within(model.space(), n_tiles(rows_), options.cache_bytes, false);
  const RowStore weights = machine_weights(model, options.n_threads);
  Space unshifted = model.space();
  unshifted.origin.clear();
  const Centres centres(unshifted, weights.view(), options.n_threads);
  std::vector<Model::Machine> machines;
  for (const Model::Machine& machine : model.machines()) {
    machines.push_back({{{std::ssize(machines), 1}}, machine.bias});
  }
  visit_tiles(
      Decisions(machines, sources_in_order(centres.size()), 0), centres.size(), true,
      options.n_threads,
      [&](Index index, Packer& packer, simd::ReadAhead& ahead, float* block) {
        centres.dots(tiles_.get(model.space(), rows_, index, packer), block, &ahead);
      },
      visit);
}

ErrorBound Sweep::run_support_vectors(const Model& model, bool approximate,
                                      const ScanOptions& options, const TileVisitor& visit) {
  const Space& space = model.space();
  const bool compact = approximate && is_bounded(space.kernel.type);
  if (!cache_ || cache_->compact() != compact)
    cache_.emplace(n_tiles(rows_), compact, options.cache_bytes);
  // A byte saves far more work as part of a column than as part of a packed row.
  const Index room = options.cache_bytes - cache_->bytes_for(std::ssize(model.support()));
  const bool keeps_tiles = tiles_.is_kept() || cache_->n_missing(model.support()) <= kFewColumns;
  tiles_.keep_within(space, n_tiles(rows_), keeps_tiles ? room : 0,
                     compact && space.kernel.type == KernelType::rbf);
  const std::vector<Index> missing =
      cache_->plan(model.support(), options.cache_bytes - tiles_.bytes());
  const Centres centres(space, basis_->rows().select(missing), options.n_threads);

  // A tile's block holds the missing columns, then copies of the cached ones if they are floats.
  std::vector<Source> sources(basis_->size(), Source{nullptr, -1});
  std::vector<std::byte*> columns;
  const auto add_to_block = [&](Index slot) {
    sources[slot].position = std::ssize(columns);
    columns.push_back(cache_->column(slot));
  };
  std::ranges::for_each(missing, add_to_block);
  for (const Index slot : model.support()) {
    if (compact) {
      sources[slot].compact = cache_->column(slot);
    } else if (sources[slot].position < 0) {
      add_to_block(slot);
    }
  }

  const Index stride = cache_->tile_stride();
  const Decisions decisions(model.machines(), sources, stride, kRbfSlope * tiles_.max_shift());
  const auto fill = [&](Index index, Packer& packer, simd::ReadAhead& ahead, float* block) {
    // Packing is also what checks the rows, so a model with no support vectors does it too.
    if (!missing.empty() || model.support().empty()) {
      centres.kernel_values(tiles_.get(space, rows_, index, packer), block, &ahead);
    }
    for (std::size_t i = 0; i < columns.size(); ++i, block += kTileRows) {
      if (columns[i] == nullptr) continue;
      std::byte* entry = columns[i] + (index * stride);
      if (compact) {
        simd::ops().compact(block, reinterpret_cast<std::int16_t*>(entry));
      } else if (i < missing.size()) {
        std::memcpy(entry, block, kTileRows * sizeof(float));
      } else {
        std::memcpy(block, entry, kTileRows * sizeof(float));
      }
    }
  };
  visit_tiles(decisions, std::ssize(columns), !missing.empty(), options.n_threads, fill, visit);
  cache_->commit();
  return decisions.error();
}

void Sweep::visit_tiles(const Decisions& decisions, Index block_rows, bool reads_rows,
                        int n_threads, const BlockFiller& fill, const TileVisitor& visit) const {
  struct Scratch {
    Packer packer;
    Buffer<float> block;
    std::vector<simd::Run> runs;
  };
  std::vector<Scratch> scratch(n_workers(n_threads));
  const bool streams_cache = cache_ && !(cache_->compact() && simd::ops().prefetches_terms);
  // Runs of tiles, so that each one reads the next ahead for the same core.
  const Index total = n_tiles(rows_);
  const Index run = std::clamp<Index>(total / (8 * std::ssize(scratch)), 1, 32);
  parallel_for(ceil_div(total, run), n_threads, [&](Index task, int worker) {
    float* block = scratch[worker].block.reserve(block_rows * kTileRows);
    const Index end = std::min(total, (task + 1) * run);
    for (Index index = task * run; index < end; ++index) {
      if (block_rows > 1024) checkpoint();
      std::vector<simd::Run>& runs = scratch[worker].runs;
      runs.clear();
      if (index + 1 < end && reads_rows && tiles_.run(index + 1).begin != nullptr)
        runs.push_back(tiles_.run(index + 1));
      if (index + 1 < end && streams_cache) cache_->list_runs(index + 1, runs);
      simd::ReadAhead ahead{{}, runs.data(), runs.data() + runs.size()};
      fill(index, scratch[worker].packer, ahead, block);
      const TileValues values{decisions, index, tile_rows(rows_, index).n_samples(), block, ahead};
      visit(values);
      simd::ops().finish_reading(values.ahead);
    }
  });
}

}  // namespace arpal
