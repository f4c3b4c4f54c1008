// From the machines' values on a tile to scores, votes and predictions.
#pragma once

#include "arpal/scanner.hpp"
#include "decisions.hpp"

namespace arpal {

class Scorer {
 public:
  Scorer(const Model& model, Score score);

  /// Writes the tile's rows of `out`, which has one score per row of the scan.
  void write(const TileValues& values, float* out) const;
  /// How far a score moves, at most, when each machine's value moves by 1.
  [[nodiscard]] double sensitivity() const;

 private:
  int n_classes_;
  Score::Kind kind_;
  int target_ = 0;
};

/// Writes the tile's rows of the row-major table `out`.
void write_output(const Model& model, Output output, const TileValues& values, float* out);

}  // namespace arpal
