#include "arpal/scanner.hpp"

#include <algorithm>
#include <limits>

#include "arpal/top_q.hpp"
#include "reductions.hpp"
#include "require.hpp"
#include "sweep.hpp"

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

}  // namespace

class Scanner::Impl : public Sweep {
 public:
  using Sweep::Sweep;

  /// The q best eligible rows. Unless `ordered`, they come by position and without scores.
  Shortlist best(const Model& model, Score score, Index q, std::span<const bool> eligible,
                 const ScanOptions& options, bool ordered) {
    const Index size = rows().n_samples();
    require(eligible.empty() || std::ssize(eligible) == size, "need one flag per row");
    const Scorer scorer(model, score);
    const Buffer<float> memory(size);
    const std::span<float> scores(memory.data(), size);
    const double error = run(model, true, options, [&](const TileValues& values) {
      scorer.write(values, scores.data());
      const Index end = eligible.empty() ? 0 : values.first_row() + values.n_rows;
      for (Index row = values.first_row(); row < end; ++row) {
        if (!eligible[row]) scores[row] = kIneligible;
      }
    });
    Shortlist found = best_of(scores, q);
    if (error > 0 && !found.positions.empty()) {
      // The q-th score and a rival's may each be off by the error, in opposite directions.
      const double slack = 2 * error * scorer.sensitivity();
      const double last = found.scores.back();
      rescore_between(model, score, ordered ? -kIneligible : last - slack, last + slack, scores,
                      options.n_threads);
      found = best_of(scores, q);
    }
    if (ordered) return found;
    std::ranges::sort(found.positions);
    return {found.positions, {}};
  }

 private:
  // Rows below `low` are surely among the best, and rows above `high` surely not.
  void rescore_between(const Model& model, Score score, double low, double high,
                       std::span<float> scores, int n_threads) const {
    std::vector<Index> positions;
    std::vector<Index> ids;
    for (Index row = 0; row < std::ssize(scores); ++row) {
      if (scores[row] > high) {
        scores[row] = kIneligible;
      } else if (scores[row] < low) {
        scores[row] = -kIneligible;
      } else {
        positions.push_back(row);
        ids.push_back(rows().id(row));
      }
    }
    std::vector<float> exact(ids.size());
    Scanner(rows().select(ids)).scores(model, score, exact, {0, n_threads});
    for (std::size_t i = 0; i < exact.size(); ++i) scores[positions[i]] = exact[i];
  }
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
  require(std::ssize(out) == impl_->rows().n_samples(), "the output has the wrong size");
  const Scorer scorer(model, score);
  impl_->run(model, false, options,
             [&](const TileValues& values) { scorer.write(values, out.data()); });
}

void Scanner::evaluate(const Model& model, Output output, std::span<float> out,
                       const ScanOptions& options) {
  require(std::ssize(out) == impl_->rows().n_samples() * n_columns(model, output),
          "the output has the wrong size");
  impl_->run(model, false, options,
             [&](const TileValues& values) { write_output(model, output, values, out.data()); });
}

Index Scanner::cached_bytes() const { return impl_->bytes(); }

std::vector<float> margins(const Model& model, const Rows& rows, int n_threads) {
  std::vector<float> result(rows.n_samples());
  Scanner(rows).scores(model, {}, result, {0, n_threads});
  return result;
}

}  // namespace arpal
