#include "trial_refits.hpp"

#include <cmath>
#include <numeric>

#include "parallel.hpp"
#include "require.hpp"
#include "simd/ops.hpp"

namespace arpal {
namespace {

class KernelBlock {
 public:
  KernelBlock(const SolvedSvm& svm, const Rows& a, const Rows& b)
      : width_(b.n_samples()), values_(a.n_samples() * width_) {
    if (!values_.empty()) kernel_matrix(svm.basis.space(), a, b, values_, svm.options.n_threads);
  }

  [[nodiscard]] std::span<const float> row(Index i) const {
    return std::span(values_).subspan(i * width_, width_);
  }

 private:
  Index width_;
  std::vector<float> values_;
};

// The kernel values that the Gram lacks, shared by all trials.
struct Blocks {
  KernelBlock candidate_slot;
  KernelBlock candidate_candidate;
  KernelBlock candidate_probe;
  KernelBlock slot_probe;
};

// A pair machine's problem with the candidate as its last row, starting from the old solution.
class Refit {
 public:
  Refit(const SolvedSvm& svm, const Blocks& blocks, const Trial& trial)
      : blocks_(blocks), row_(trial.row), sign_(trial.code < trial.rival ? 1 : -1) {
    const PairMachine& machine =
        svm.machine(std::min(trial.code, trial.rival), std::max(trial.code, trial.rival));
    for (const int side : {0, 1}) {
      coef_.insert(coef_.end(), machine.coef[side].begin(), machine.coef[side].end());
      for (const Index slot : svm.gram.members(machine.codes[side])) {
        slots_.push_back(slot);
        bounds_.push_back(side == 0 ? svm.costs[slot] : -svm.costs[slot]);
        diagonal_.push_back(svm.gram.diagonal(slot));
        own_column_.push_back(blocks.candidate_slot.row(row_)[slot]);
      }
    }
    coef_.push_back(0);
    bounds_.push_back(sign_ * trial.cost);
    diagonal_.push_back(blocks.candidate_candidate.row(row_)[row_]);
    own_column_.push_back(diagonal_.back());
    read_labelled_ = svm.gram.reader(machine.codes[0], machine.codes[1]);
    solution_ = machine.solution;
  }

  void solve(const SolverOptions& options, DualSolver& solver) {
    if (own_value() >= 1 && has_free_row()) return;
    // Removed labels keep their slots, and must not change the limit.
    const Index size = std::ssize(bounds_) - std::ranges::count(bounds_, 0.0);
    const DualProblem problem{
        bounds_,
        diagonal_,
        [this](Index i, float* out) { read_column(i, out); },
        options.tolerance,
        std::max(10 * size, 1'000'000 / (size + 32)),
        std::min(options.cache_bytes / 8 / n_workers(options.n_threads), Index{8} << 20)};
    solution_ = solver.solve(problem, coef_);
  }

  // The dual objective, which equals the primal one at the optimum.
  [[nodiscard]] double objective() const {
    double sum = 0;
    for (const double value : coef_) sum += std::abs(value);
    return sum - (solution_.squared_norm / 2);
  }

  [[nodiscard]] double own_value() const { return sign_ * value_at(own_column_); }

  // Only a row whose coefficient has reached its bound can be on the wrong side.
  [[nodiscard]] Index n_errors() const {
    std::vector<float> column(coef_.size());
    Index count = 0;
    for (Index i = 0; i < std::ssize(slots_); ++i) {
      if (coef_[i] == 0 || coef_[i] != bounds_[i]) continue;
      read_column(i, column.data());
      count += static_cast<Index>(bounds_[i] * value_at(column) <= 0);
    }
    return count;
  }

  void probe(std::span<float> out) const {
    std::vector<double> sums(out.size(), sign_ * solution_.bias);
    for (Index i = 0; i < std::ssize(coef_) && !out.empty(); ++i) {
      if (coef_[i] == 0) continue;
      const auto values = i < std::ssize(slots_) ? blocks_.slot_probe.row(slots_[i])
                                                 : blocks_.candidate_probe.row(row_);
      simd::ops().add_scaled(values.data(), sign_ * coef_[i], std::ssize(sums), sums.data());
    }
    std::ranges::copy(sums, out.begin());
  }

 private:
  void read_column(Index i, float* out) const {
    if (i == std::ssize(slots_)) {
      std::ranges::copy(own_column_, out);
    } else {
      read_labelled_(i, out);
      out[slots_.size()] = own_column_[i];
    }
  }

  [[nodiscard]] double value_at(std::span<const float> column) const {
    return std::inner_product(coef_.begin(), coef_.end(), column.begin(), solution_.bias);
  }

  // Without one the bias is the middle of an interval, which any new row may narrow.
  [[nodiscard]] bool has_free_row() const {
    return !std::ranges::equal(
        coef_, bounds_, [](double coef, double bound) { return coef == 0 || coef == bound; });
  }

  const Blocks& blocks_;
  Index row_;
  double sign_;
  std::vector<Index> slots_;
  std::vector<double> coef_;
  std::vector<double> bounds_;
  std::vector<float> diagonal_;
  std::vector<float> own_column_;
  Gram::ColumnReader read_labelled_;
  DualSolution solution_;
};

}  // namespace

TrialResults run_trials(const SolvedSvm& svm, const Rows& candidates, std::span<const Trial> trials,
                        const Rows& probes) {
  for (const Trial& trial : trials) {
    require(0 <= trial.row && trial.row < candidates.n_samples(), "a trial names row ", trial.row,
            " of ", candidates.n_samples(), " candidates");
    require(trial.cost > 0 && std::isfinite(trial.cost), "a trial's cost must be positive");
  }
  const Rows labelled = svm.basis.rows();
  const Blocks blocks{{svm, candidates, labelled},
                      {svm, candidates, candidates},
                      {svm, candidates, probes},
                      {svm, labelled, probes}};
  const Index n_trials = std::ssize(trials);
  const Index n_probes = probes.n_samples();
  TrialResults results{std::vector<double>(n_trials), std::vector<double>(n_trials),
                       std::vector<Index>(n_trials), std::vector<float>(n_trials * n_probes)};
  std::vector<DualSolver> solvers(n_workers(svm.options.n_threads));
  parallel_for(n_trials, svm.options.n_threads, [&](Index index, int worker) {
    Refit refit(svm, blocks, trials[index]);
    const Index errors_before = refit.n_errors();
    refit.solve(svm.options, solvers[worker]);
    results.objectives[index] = refit.objective();
    results.own_values[index] = refit.own_value();
    results.added_errors[index] = refit.n_errors() - errors_before;
    refit.probe(std::span(results.probe_values).subspan(index * n_probes, n_probes));
  });
  return results;
}

}  // namespace arpal
