#pragma once

#include <functional>

#include "arpal/trials.hpp"
#include "pair_machine.hpp"

namespace arpal {

/// A solved IncrementalSvm, as trials read it.
struct SolvedSvm {
  const Basis& basis;
  const Gram& gram;
  std::span<const double> costs;  ///< Per slot.
  const SolverOptions& options;
  /// The machine of two class codes in use, the lower first.
  std::function<const PairMachine&(int, int)> machine;
};

TrialResults run_trials(const SolvedSvm& svm, const Rows& candidates, std::span<const Trial> trials,
                        const Rows& probes);

}  // namespace arpal
