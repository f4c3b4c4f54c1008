#include "arpal/fit.hpp"

#include <numeric>

#include "labels.hpp"
#include "libsvm_fit.hpp"
#include "pair_machine.hpp"

namespace arpal {
namespace {

bool has_one_cost_per_class(std::span<const int> classes, std::span<const double> costs) {
  std::vector<double> class_costs(kMaxClasses);
  for (std::size_t i = 0; i < classes.size(); ++i) {
    double& cost = class_costs[classes[i]];
    if (cost != 0 && cost != costs[i]) return false;
    cost = costs[i];
  }
  return true;
}

// A machine reads little more than the columns of its support vectors. The whole matrix pays off
// while it is small, its values cost more to compute than to store, or many machines share them.
bool is_gram_worth_keeping(const Rows& rows, Index n_classes) {
  return n_classes > 20 || rows.n_samples() <= (rows.n_features() > 100 ? 12'000 : 3000);
}

}  // namespace

Fit fit(const Space& space, const Rows& rows, std::span<const int> classes,
        std::span<const double> costs, Solver solver, const SolverOptions& options) {
  check_labels(rows.n_samples(), classes, costs);
  require(options.tolerance > 0, "the tolerance must be positive");
  const bool libsvm_applies = options.max_iterations == 0 && has_one_cost_per_class(classes, costs);
  require(libsvm_applies || solver != Solver::libsvm,
          "LIBSVM supports neither per-row weights nor an iteration limit");
  const bool uses_libsvm =
      solver == Solver::libsvm ||
      (solver == Solver::automatic && libsvm_applies && rows.n_samples() <= kLibsvmRows);

  std::vector<Index> ids(rows.n_samples());
  std::iota(ids.begin(), ids.end(), 0);
  const auto basis = std::make_shared<Basis>(space);
  basis->append(rows, ids, options.n_threads);
  Gram gram(*basis);
  for (const int code : classes) gram.add(code);
  std::vector<int> codes;
  for (int code = 0; code < gram.n_codes(); ++code) {
    if (!gram.members(code).empty()) codes.push_back(code);
  }
  const bool keeps_gram = uses_libsvm || is_gram_worth_keeping(rows, std::ssize(codes));
  gram.refresh(keeps_gram && codes.size() > 1 ? options.cache_bytes * 7 / 8 : 0, options.n_threads);

  std::vector<std::pair<int, int>> pairs;
  for_each_pair(static_cast<int>(codes.size()),
                [&](int a, int b, Index) { pairs.emplace_back(codes[a], codes[b]); });
  std::vector<Model::Machine> machines(pairs.size());
  std::vector<DualSolution> solutions(pairs.size());
  std::vector<DualSolver> solvers(n_workers(options.n_threads));
  parallel_for(std::ssize(pairs), options.n_threads, [&](Index index, int worker) {
    const auto [a, b] = pairs[index];
    if (uses_libsvm) {
      machines[index] =
          fit_with_libsvm(gram, a, b, costs, options.tolerance, solutions[index].n_iterations);
      return;
    }
    PairMachine machine{{a, b}};
    machine.solve(gram, costs, options, solvers[worker]);
    machines[index] = machine.terms(gram);
    solutions[index] = machine.solution;
  });

  Fit result{{basis, codes, std::move(machines)}, true, {}, {}};
  double squared_norm = 0;
  for (const DualSolution& solution : solutions) {
    result.converged = result.converged && solution.converged;
    result.n_iterations.push_back(solution.n_iterations);
    squared_norm += solution.squared_norm;
  }
  if (!uses_libsvm) result.squared_norm = squared_norm;
  return result;
}

}  // namespace arpal
