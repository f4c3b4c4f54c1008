// From the machines' values on a tile to scores, votes and predictions.
#pragma once

#include <array>

#include "arpal/scanner.hpp"
#include "decisions.hpp"

namespace arpal {

/// One value per row of a tile.
using Lanes = std::array<float, simd::kTileRows>;

struct TileScores {
  Lanes scores;
  /// For margins only: each row's best class, and how many classes had all their machines read.
  Lanes leaders{};
  int n_classes_read = 0;
};

class Scorer {
 public:
  Scorer(const Model& model, Score score);

  /// `likely_class` affects the cost only.
  [[nodiscard]] TileScores operator()(const TileValues& values, int likely_class = 0) const;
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
