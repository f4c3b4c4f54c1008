// Asking what an SVM would become, without changing it.
#pragma once

#include <span>
#include <vector>

#include "arpal/rows.hpp"

namespace arpal {

/// One pair machine, refitted as if a candidate row had a label.
struct Trial {
  Index row;  ///< Among the candidates.
  int code;   ///< The class that the row is given. Values are positive for it.
  int rival;  ///< The machine's other class.
  double cost;
};

/// One entry per trial. A refit gets a bounded number of steps, which only extreme costs on
/// classes that overlap use up; it then reports the point reached.
struct TrialResults {
  std::vector<double> objectives;  ///< |w|^2 / 2 + the summed cost of slack, at the optimum.
  std::vector<double> own_values;  ///< f at the candidate.
  /// The machine's labelled rows that it gets wrong, less those that it got wrong before.
  std::vector<Index> added_errors;
  std::vector<float> probe_values;  ///< f at each probe row: trials x probes, row-major.
};

}  // namespace arpal
