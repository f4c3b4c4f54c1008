// From the kernel values of a tile to its machines' values.
#pragma once

#include <functional>
#include <vector>

#include "arpal/model.hpp"
#include "simd/ops.hpp"

namespace arpal {

/// Where a support vector's kernel values are found during a scan.
struct Source {
  const std::byte* compact = nullptr;  ///< In the 16-bit cache, for the first tile; or else
  Index position = 0;                  ///< at this row of the tile's block of floats.
};

/// How far values may be from those of a scan in full precision; 0 if they come from one.
struct ErrorBound {
  double likely = 0;   ///< Seven standard deviations, if the roundings are independent.
  double certain = 0;  ///< Even if they all point the same way.
};

/// A model's coefficients, addressed for one scan.
class Decisions {
 public:
  /// `sources` is indexed by slot. Kernel values may be off by `kernel_error` before any rounding.
  Decisions(const std::vector<Model::Machine>& machines, const std::vector<Source>& sources,
            Index cache_stride, double kernel_error = 0);

  /// Writes one machine's value for each row of a tile.
  void evaluate(Index machine, Index tile, const float* block, simd::ReadAhead& ahead,
                float* out) const;

  [[nodiscard]] ErrorBound error() const { return error_; }

 private:
  struct Entry {
    Index float_start;
    Index compact_start;
    float bias;
  };

  std::vector<Entry> entries_;
  std::vector<simd::Term> float_terms_;
  std::vector<simd::Term> compact_terms_;
  Index cache_stride_;
  ErrorBound error_;
};

/// The machines' values on one tile, computed on demand so that no rows x pairs table exists.
struct TileValues {
  const Decisions& decisions;
  Index tile;
  Index n_rows;
  const float* block;
  mutable simd::ReadAhead ahead{};

  void operator()(Index machine, float* out) const {
    decisions.evaluate(machine, tile, block, ahead, out);
  }
  [[nodiscard]] Index first_row() const { return tile * simd::kTileRows; }
};

}  // namespace arpal
