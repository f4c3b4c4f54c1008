#include "arpal/scanner.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "arpal/top_q.hpp"
#include "grouped_sweep.hpp"
#include "require.hpp"

namespace arpal {
namespace {

constexpr float kIneligible = std::numeric_limits<float>::infinity();

Shortlist best_of(std::span<const float> scores, Index q) {
  Shortlist best;
  for (const Index position : top_q(scores, q)) {
    if (scores[position] == kIneligible) break;
    best.positions.push_back(position);
    best.scores.push_back(scores[position]);
  }
  return best;
}

// Settles the q best rows by scoring again, in full precision, those that rough scores cannot.
struct Final {
  const Rows& rows;
  const Model& model;
  Score score;
  std::span<const float> rough;
  Index q;
  double last_rough;  // The q-th best rough score.
  bool ordered;
  int n_threads;

  // Assumes rough scores are within `error`, and returns the largest error that it saw.
  double run(double error, Shortlist& best) const {
    best = {};
    std::vector<Index> positions;
    std::vector<Index> ids;
    // The q-th score and a rival's may each be off, in opposite directions.
    for (Index row = 0; row < std::ssize(rough); ++row) {
      if (rough[row] > last_rough + (2 * error)) continue;
      if (!ordered && rough[row] < last_rough - (2 * error)) {
        best.positions.push_back(row);
      } else {
        positions.push_back(row);
        ids.push_back(rows.id(row));
      }
    }
    std::vector<float> precise(ids.size());
    Scanner(rows.select(ids)).scores(model, score, precise, {0, n_threads});
    for (const Index i : top_q<float>(precise, q - std::ssize(best.positions))) {
      best.positions.push_back(positions[i]);
      best.scores.push_back(precise[i]);
    }
    float seen = 0;
    for (std::size_t i = 0; i < ids.size(); ++i) {
      seen = std::max(seen, std::abs(precise[i] - rough[positions[i]]));
    }
    return seen;
  }
};

}  // namespace

struct Scanner::Impl {
  explicit Impl(const Rows& rows) : exact(rows), rough(rows) {}

  /// The q best eligible rows. Unless `ordered`, they come by position and without scores.
  Shortlist best(const Model& model, Score score, Index q, std::span<const bool> eligible,
                 const ScanOptions& options, bool ordered) {
    const Index size = exact.rows().n_samples();
    require(eligible.empty() || std::ssize(eligible) == size, "need one flag per row");
    const Buffer<float> memory(size);
    const std::span<float> scores(memory.data(), size);
    const ErrorBound error = rough.scores(model, score, scores, options);
    for (std::size_t row = 0; row < eligible.size(); ++row) {
      if (!eligible[row]) scores[row] = kIneligible;
    }
    Shortlist found = best_of(scores, q);
    if (error.certain > 0 && !found.positions.empty()) {
      const Final final{exact.rows(),     model, score, scores, q, found.scores.back(), ordered,
                        options.n_threads};
      // The finalists show whether the roundings really behave as if independent.
      if (final.run(error.likely, found) > 0.6 * error.likely) final.run(error.certain, found);
    }
    if (ordered) return found;
    std::ranges::sort(found.positions);
    return {found.positions, {}};
  }

  Sweep exact;
  GroupedSweep rough;
};

Scanner::Scanner(const Rows& rows) : impl_(std::make_unique<Impl>(rows)) {}
Scanner::Scanner(Scanner&&) noexcept = default;
Scanner& Scanner::operator=(Scanner&&) noexcept = default;
Scanner::~Scanner() = default;

Shortlist Scanner::top(const Model& model, Score score, Index q, std::span<const bool> eligible,
                       const ScanOptions& options) {
  return impl_->best(model, score, q, eligible, options, true);
}

std::vector<Index> Scanner::top_set(const Model& model, Score score, Index q,
                                    std::span<const bool> eligible, const ScanOptions& options) {
  return impl_->best(model, score, q, eligible, options, false).positions;
}

void Scanner::scores(const Model& model, Score score, std::span<float> out,
                     const ScanOptions& options) {
  require(std::ssize(out) == impl_->exact.rows().n_samples(), "the output has the wrong size");
  const Scorer scorer(model, score);
  impl_->exact.run(model, false, options, [&](const TileValues& values) {
    std::copy_n(scorer(values).scores.begin(), values.n_rows, &out[values.first_row()]);
  });
}

void Scanner::evaluate(const Model& model, Output output, std::span<float> out,
                       const ScanOptions& options) {
  require(std::ssize(out) == impl_->exact.rows().n_samples() * n_columns(model, output),
          "the output has the wrong size");
  impl_->exact.run(model, false, options, [&](const TileValues& values) {
    write_output(model, output, values, out.data());
  });
}

Index Scanner::cached_bytes() const { return impl_->exact.bytes() + impl_->rough.bytes(); }

std::vector<float> margins(const Model& model, const Rows& rows, int n_threads) {
  std::vector<float> result(rows.n_samples());
  Scanner(rows).scores(model, {}, result, {0, n_threads});
  return result;
}

}  // namespace arpal
