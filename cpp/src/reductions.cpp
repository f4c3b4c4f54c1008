#include "reductions.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "require.hpp"

namespace arpal {
namespace {

using simd::kTileRows;

constexpr float kInfinity = std::numeric_limits<float>::infinity();

Lanes filled(float value) {
  Lanes lanes;
  lanes.fill(value);
  return lanes;
}

void lower(Lanes& scores, const Lanes& values, float sign) {
  for (int row = 0; row < kTileRows; ++row) scores[row] = std::min(scores[row], sign * values[row]);
}

std::vector<Lanes> class_scores(int n_classes, const TileValues& values) {
  std::vector<Lanes> scores(n_classes, filled(n_classes > 1 ? kInfinity : 0));
  Lanes pair;
  for_each_pair(n_classes, [&](int a, int b, Index machine) {
    values(machine, pair.data());
    lower(scores[a], pair, 1);
    lower(scores[b], pair, -1);
  });
  return scores;
}

// The value of the machine of two classes, positive for `own`.
Lanes duel(int own, int other, int n_classes, const TileValues& values) {
  Lanes pair;
  values(machine_index(std::min(own, other), std::max(own, other), n_classes), pair.data());
  for (float& value : pair) value = own < other ? value : -value;
  return pair;
}

Lanes one_class_score(int n_classes, int target, const TileValues& values) {
  Lanes score = filled(n_classes > 1 ? kInfinity : 0);
  for (int other = 0; other < n_classes; ++other) {
    if (other != target) lower(score, duel(target, other, n_classes, values), 1);
  }
  return score;
}

// max f_c, reading as few classes' machines as the tile allows: a class that wins all its duels
// settles a row, and until then the machines read so far bound the other classes' scores.
TileScores best_class_scores(int n_classes, int likely_class, const TileValues& values) {
  thread_local std::vector<Lanes> bounds;
  thread_local std::vector<bool> is_read;
  bounds.assign(n_classes, filled(n_classes > 1 ? kInfinity : 0));
  is_read.assign(n_classes, false);
  TileScores best{filled(-kInfinity)};
  const auto read = [&](int own) {
    for (int other = 0; other < n_classes; ++other) {
      if (other == own || is_read[other]) continue;
      const Lanes pair = duel(own, other, n_classes, values);
      lower(bounds[own], pair, 1);
      lower(bounds[other], pair, -1);
    }
    is_read[own] = true;
    ++best.n_classes_read;
    const Lanes score = bounds[own];
    for (int row = 0; row < kTileRows; ++row) {
      best.leaders[row] =
          score[row] > best.scores[row] ? static_cast<float>(own) : best.leaders[row];
      best.scores[row] = std::max(best.scores[row], score[row]);
    }
  };
  read(likely_class < n_classes ? likely_class : 0);
  for (Index row = 0; row < values.n_rows; ++row) {
    while (best.scores[row] <= 0) {
      const auto rival =
          std::ranges::max_element(bounds, {}, [row](const Lanes& of) { return of[row]; });
      if (is_read[rival - bounds.begin()]) break;
      read(static_cast<int>(rival - bounds.begin()));
    }
  }
  return best;
}

// With soft votes, summed values squeezed into (-1/3, 1/3) are added, which only breaks ties.
std::vector<Lanes> votes(int n_classes, bool soft, const TileValues& values) {
  std::vector<Lanes> counts(n_classes);
  std::vector<Lanes> sums(soft ? n_classes : 0);
  Lanes pair;
  for_each_pair(n_classes, [&](int a, int b, Index machine) {
    values(machine, pair.data());
    for (int row = 0; row < kTileRows; ++row) {
      counts[a][row] += pair[row] > 0 ? 1.F : 0.F;
      counts[b][row] += pair[row] > 0 ? 0.F : 1.F;
    }
    for (int row = 0; soft && row < kTileRows; ++row) {
      sums[a][row] += pair[row];
      sums[b][row] -= pair[row];
    }
  });
  for (std::size_t c = 0; c < sums.size(); ++c) {
    for (int row = 0; row < kTileRows; ++row) {
      counts[c][row] += sums[c][row] / (3 * (std::abs(sums[c][row]) + 1));
    }
  }
  return counts;
}

// The largest of each row's values, and the first position that has it.
std::pair<Lanes, Lanes> maxima(const std::vector<Lanes>& table) {
  Lanes best = filled(-kInfinity);
  Lanes positions{};
  for (int c = 0; c < std::ssize(table); ++c) {
    for (int row = 0; row < kTileRows; ++row) {
      positions[row] = table[c][row] > best[row] ? static_cast<float>(c) : positions[row];
      best[row] = std::max(best[row], table[c][row]);
    }
  }
  return {best, positions};
}

Lanes softmax_score(Score::Kind kind, const std::vector<Lanes>& scores, const Lanes& best) {
  Lanes total{};
  Lanes weighted{};
  for (const Lanes& score : scores) {
    for (int row = 0; row < kTileRows; ++row) {
      const float gap = score[row] - best[row];
      const float weight = std::exp(gap);
      total[row] += weight;
      weighted[row] += weight * gap;
    }
  }
  for (int row = 0; row < kTileRows; ++row) {
    total[row] = kind == Score::Kind::confidence
                     ? 1 / total[row]
                     : (weighted[row] / total[row]) - std::log(total[row]);
  }
  return total;
}

bool needs_target(Score::Kind kind) {
  return kind == Score::Kind::relevance || kind == Score::Kind::irrelevance;
}

}  // namespace

Scorer::Scorer(const Model& model, Score score) : n_classes_(model.n_classes()), kind_(score.kind) {
  require(n_classes_ > 0, "the model has no classes");
  if (!needs_target(kind_)) return;
  const auto found = std::ranges::find(model.classes(), score.target);
  require(found != model.classes().end(), "the model does not know the target class");
  target_ = static_cast<int>(found - model.classes().begin());
}

TileScores Scorer::operator()(const TileValues& values, int likely_class) const {
  if (kind_ == Score::Kind::margin) {
    TileScores result = best_class_scores(n_classes_, likely_class, values);
    for (float& score : result.scores) score = std::abs(score);
    return result;
  }
  if (needs_target(kind_)) {
    Lanes result = one_class_score(n_classes_, target_, values);
    for (float& score : result) score = kind_ == Score::Kind::relevance ? -score : score;
    return {result};
  }
  const std::vector<Lanes> scores = class_scores(n_classes_, values);
  return {softmax_score(kind_, scores, maxima(scores).first)};
}

double Scorer::sensitivity() const {
  return kind_ == Score::Kind::negated_entropy ? 1 + std::log(n_classes_) : 1;
}

Index n_columns(const Model& model, Output output) {
  if (output == Output::pair_values) return std::ssize(model.machines());
  return output == Output::winner ? 1 : model.n_classes();
}

void write_output(const Model& model, Output output, const TileValues& values, float* out) {
  const Index width = n_columns(model, output);
  const auto write_column = [&](Index column, const Lanes& lanes) {
    for (Index row = 0; row < values.n_rows; ++row) {
      out[((values.first_row() + row) * width) + column] = lanes[row];
    }
  };
  if (output == Output::pair_values) {
    Lanes pair;
    for (Index machine = 0; machine < width; ++machine) {
      values(machine, pair.data());
      write_column(machine, pair);
    }
  } else if (output == Output::winner) {
    write_column(0, maxima(votes(model.n_classes(), false, values)).second);
  } else {
    const std::vector<Lanes> table = output == Output::class_scores
                                         ? class_scores(model.n_classes(), values)
                                         : votes(model.n_classes(), true, values);
    for (Index column = 0; column < width; ++column) write_column(column, table[column]);
  }
}

}  // namespace arpal
