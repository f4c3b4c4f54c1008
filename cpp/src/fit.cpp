#include "arpal/fit.hpp"

#include <numeric>

#include "labels.hpp"
#include "libsvm_fit.hpp"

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

}  // namespace

Fit fit(const Space& space, const Rows& rows, std::span<const int> classes,
        std::span<const double> costs, Solver solver, const SolverOptions& options) {
  check_labels(rows.n_samples(), classes, costs);
  require(options.tolerance > 0, "the tolerance must be positive");
  const bool libsvm_applies = options.max_iterations == 0 && has_one_cost_per_class(classes, costs);
  require(libsvm_applies || solver != Solver::libsvm,
          "LIBSVM supports neither per-row weights nor an iteration limit");
  if (solver == Solver::libsvm ||
      (solver == Solver::automatic && libsvm_applies && rows.n_samples() <= kLibsvmRows)) {
    return fit_with_libsvm(space, rows, classes, costs, options);
  }
  std::vector<Index> ids(rows.n_samples());
  std::iota(ids.begin(), ids.end(), 0);
  IncrementalSvm svm(space, options);
  svm.update_with(rows, {ids, classes, costs});
  return {svm.model(), svm.converged(), svm.machine_iterations()};
}

}  // namespace arpal
