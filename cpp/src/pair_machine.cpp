#include "pair_machine.hpp"

#include <numeric>
#include <optional>

#include "computed_columns.hpp"

namespace arpal {
namespace {

// Copying a stored column again is cheap, so a cache that fits beside the core is enough.
constexpr Index kResidentCacheBytes = Index{4} << 20;

// A row beyond the margin keeps coefficient 0. With no free coefficient, though, it may narrow
// the interval whose middle is the bias.
bool leaves_optimal(const DualProblem& problem, std::span<const double> coef, double bias,
                    std::span<const Index> newcomers) {
  bool has_free = false;
  for (std::size_t i = 0; i < coef.size(); ++i) {
    has_free = has_free || (coef[i] != 0 && coef[i] != problem.bounds[i]);
  }
  std::vector<float> column(coef.size());
  return has_free && std::ranges::all_of(newcomers, [&](Index i) {
           problem.read_column(i, column.data());
           const double value = std::inner_product(coef.begin(), coef.end(), column.begin(), bias);
           return (problem.bounds[i] > 0 ? value : -value) >= 1;
         });
}

}  // namespace

bool PairMachine::is_current(const Gram& gram) const {
  return !stale && coef[0].size() == gram.members(codes[0]).size() &&
         coef[1].size() == gram.members(codes[1]).size();
}

void PairMachine::solve(const Gram& gram, std::span<const double> costs,
                        const SolverOptions& options, DualSolver& solver) {
  const Index n_first = std::ssize(gram.members(codes[0]));
  const Index size = n_first + std::ssize(gram.members(codes[1]));
  std::vector<double> bounds(size);
  std::vector<float> diagonal(size);
  std::vector<double> values(size);
  std::vector<Index> newcomers;
  for (const int side : {0, 1}) {
    Index i = side * n_first;
    std::ranges::copy(coef[side], values.begin() + i);
    const Index seen_end = i + std::ssize(coef[side]);
    for (const Index slot : gram.members(codes[side])) {
      bounds[i] = side == 0 ? costs[slot] : -costs[slot];
      diagonal[i] = gram.diagonal(slot);
      if (i >= seen_end) newcomers.push_back(i);
      ++i;
    }
  }
  const Index share = options.cache_bytes / (gram.n_codes() > 2 ? n_workers(options.n_threads) : 1);
  DualProblem problem{bounds, diagonal, {}, options.tolerance, options.max_iterations, share};
  std::optional<ComputedColumns> computed;
  if (gram.is_resident()) {
    problem.cache_bytes = std::min(share / 8, kResidentCacheBytes);
    problem.read_column = gram.reader(codes[0], codes[1]);
    problem.expect_column = [&](Index column) { gram.prefetch(codes[0], codes[1], column); };
  } else {
    computed.emplace(gram.basis(), gram.slots(codes[0], codes[1]), options.n_threads);
    problem.read_column = [&](Index column, float* out) { computed->read({&column, 1}, &out); };
    problem.read_columns = [&](auto columns, auto out) { computed->read(columns, out); };
  }
  if (stale || !solution.converged || !leaves_optimal(problem, values, solution.bias, newcomers)) {
    solution = solver.solve(problem, values);
  }
  coef[0].assign(values.begin(), values.begin() + n_first);
  coef[1].assign(values.begin() + n_first, values.end());
  stale = false;
}

Model::Machine PairMachine::terms(const Gram& gram) const {
  Model::Machine machine{{}, solution.bias};
  machine.terms.resize(coef[0].size() + coef[1].size() + 1);
  Index size = 0;
  for (const int side : {0, 1}) {
    const Index* slot = gram.members(codes[side]).data();
    for (const double value : coef[side]) {
      machine.terms[size] = {*slot++, value};
      size += static_cast<Index>(value != 0);
    }
  }
  machine.terms = std::vector(machine.terms.begin(), machine.terms.begin() + size);
  return machine;
}

}  // namespace arpal
