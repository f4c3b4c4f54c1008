#pragma once

#include <vector>

#include "reductions.hpp"
#include "sweep.hpp"

namespace arpal {

/// Approximate scores of fixed rows, round after round.
///
/// A tile whose rows share their best class needs only that class's machines for its margins.
/// So the rows are kept grouped by class, and regrouped when stray rows have cost more than that.
class GroupedSweep {
 public:
  explicit GroupedSweep(const Rows& rows) : rows_(rows), sweep_(rows) {}

  /// Writes each row's score, in the rows' original order, and returns a bound on its error.
  ErrorBound scores(const Model& model, Score score, std::span<float> out,
                    const ScanOptions& options);

  [[nodiscard]] Index bytes() const;

 private:
  [[nodiscard]] Index position(Index row) const { return order_.empty() ? row : order_[row]; }
  void regroup(std::span<const float> scores, int n_threads);

  Rows rows_;
  Sweep sweep_;
  // Per row of the sweep: its position in rows_, its id, and its best class last time.
  std::vector<Index> order_;
  std::vector<Index> ids_;
  std::vector<std::int16_t> leaders_;
  double wasted_cycles_per_tile_ = 0;
};

}  // namespace arpal
