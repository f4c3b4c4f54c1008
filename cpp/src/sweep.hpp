// One fused pass over rows: kernel values, machines and a visitor, tile by tile.
#pragma once

#include <functional>
#include <optional>

#include "arpal/scanner.hpp"
#include "basis.hpp"
#include "decisions.hpp"
#include "kernel_cache.hpp"
#include "tile_cache.hpp"

namespace arpal {

using TileVisitor = std::function<void(const TileValues&)>;

/// Fixed rows, with what earlier passes over them left in the cache.
class Sweep {
 public:
  explicit Sweep(const Rows& rows) : rows_(rows) {}

  /// Visits each tile once, from any thread. Returns a bound on the error of the values, which is
  /// 0 unless `approximate` let the cache hold 16 bits. Values with no error are the same to the
  /// last bit by every route.
  ErrorBound run(const Model& model, bool approximate, const ScanOptions& options,
                 const TileVisitor& visit);

  /// True if the rows are packed and have a 16-bit cache, so that their order is ours to choose.
  [[nodiscard]] bool can_reorder() const { return cache_ && cache_->compact() && tiles_.is_kept(); }
  /// Continues with `rows`, whose row i is the present row from[i].
  void reorder(const Rows& rows, std::span<const Index> from, int n_threads);

  [[nodiscard]] const Rows& rows() const { return rows_; }
  [[nodiscard]] Index bytes() const { return tiles_.bytes() + (cache_ ? cache_->bytes() : 0); }

 private:
  using BlockFiller = std::function<void(Index tile, Packer&, simd::ReadAhead&, float* block)>;

  void run_few_rows(const Model& model, int n_threads, const TileVisitor& visit) const;
  void run_weights(const Model& model, const ScanOptions& options, const TileVisitor& visit);
  ErrorBound run_support_vectors(const Model& model, bool approximate, const ScanOptions& options,
                                 const TileVisitor& visit);
  void visit_tiles(const Decisions& decisions, Index block_rows, bool reads_rows, int n_threads,
                   const BlockFiller& fill, const TileVisitor& visit) const;

  Rows rows_;
  std::shared_ptr<const Basis> basis_;
  std::optional<KernelCache> cache_;
  TileCache tiles_;
};

}  // namespace arpal
