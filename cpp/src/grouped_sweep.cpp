#include "grouped_sweep.hpp"

#include <atomic>
#include <numeric>
#include <tuple>

namespace arpal {
namespace {

// Rough costs per tile, in cycles. They decide when to regroup, and never a result.
constexpr double kCyclesPerTerm = 5;
constexpr double kCyclesToMoveColumn = 100;
constexpr double kCyclesToPackFeature = 100;
constexpr double kCyclesToSort = 10'000;

}  // namespace

ErrorBound GroupedSweep::scores(const Model& model, Score score, std::span<float> out,
                                const ScanOptions& options) {
  const Scorer scorer(model, score);
  const bool groups =
      score.kind == Score::Kind::margin && model.n_classes() > 2 && sweep_.can_reorder();
  if (groups) leaders_.resize(rows_.n_samples());
  const Index n_classes = model.n_classes();
  std::atomic<Index> n_extra_machines = 0;
  const ErrorBound error = sweep_.run(model, true, options, [&](const TileValues& values) {
    const Index first = values.first_row();
    const TileScores tile = scorer(values, groups ? leaders_[first] : 0);
    for (Index row = 0; row < values.n_rows; ++row) out[position(first + row)] = tile.scores[row];
    if (!groups) return;
    std::transform(tile.leaders.begin(), tile.leaders.begin() + values.n_rows, &leaders_[first],
                   [](float leader) { return static_cast<std::int16_t>(leader); });
    const Index extra = tile.n_classes_read - 1;
    if (extra > 0) n_extra_machines += extra * ((2 * n_classes) - 3 - extra) / 2;
  });

  if (groups && sweep_.can_reorder()) {
    double n_terms = 0;
    for (const Model::Machine& machine : model.machines())
      n_terms += static_cast<double>(machine.terms.size());
    wasted_cycles_per_tile_ += kCyclesPerTerm * n_terms * static_cast<double>(n_extra_machines) /
                               static_cast<double>(std::ssize(model.machines()) * n_tiles(rows_));
    const Index n_packed = tile_floats(model.space()) / kTileRows;
    if (wasted_cycles_per_tile_ >
        kCyclesToSort + (kCyclesToPackFeature * static_cast<double>(n_packed)) +
            (kCyclesToMoveColumn * static_cast<double>(model.support().size()))) {
      regroup(out, options.n_threads);
    }
  }
  return {error.likely * scorer.sensitivity(), error.certain * scorer.sensitivity()};
}

// By margin within a class, so that the rows likeliest to stray share tiles.
void GroupedSweep::regroup(std::span<const float> scores, int n_threads) {
  const Index size = rows_.n_samples();
  std::vector<std::tuple<std::int16_t, float, Index>> keys(size);
  for (Index row = 0; row < size; ++row) keys[row] = {leaders_[row], scores[position(row)], row};
  std::ranges::sort(keys);
  std::vector<Index> from(size);
  std::vector<Index> order(size);
  ids_.resize(size);
  for (Index row = 0; row < size; ++row) {
    std::tie(leaders_[row], std::ignore, from[row]) = keys[row];
    order[row] = position(from[row]);
    ids_[row] = rows_.id(order[row]);
  }
  order_ = std::move(order);
  wasted_cycles_per_tile_ = 0;
  sweep_.reorder(rows_.select(ids_), from, n_threads);
}

Index GroupedSweep::bytes() const {
  return sweep_.bytes() + (16 * std::ssize(order_)) + (2 * std::ssize(leaders_));
}

}  // namespace arpal
