#pragma once

#include <span>
#include <vector>

#include "arpal/incremental_svm.hpp"
#include "dual_solver.hpp"
#include "gram.hpp"

namespace arpal {

/// The binary SVM between two classes of a Gram, and what it needs to start warm.
struct PairMachine {
  int codes[2];
  /// Signed, per member of either class. Members past the end have not been seen yet.
  std::vector<double> coef[2]{};
  DualSolution solution{};
  /// The cost of some member that it has seen has changed.
  bool stale = true;

  [[nodiscard]] bool is_current(const Gram& gram) const;

  /// Restores optimality. `costs` is per slot, and 0 for rows that are no longer labelled.
  /// An interruption changes nothing.
  void solve(const Gram& gram, std::span<const double> costs, const SolverOptions& options,
             DualSolver& solver);

  [[nodiscard]] Model::Machine terms(const Gram& gram) const;
};

}  // namespace arpal
