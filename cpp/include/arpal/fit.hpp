// Fits from scratch.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "arpal/incremental_svm.hpp"

namespace arpal {

enum class Solver : std::uint8_t {
  automatic,    ///< LIBSVM where it applies, up to kLibsvmRows rows; beyond that it is slower.
  libsvm,       ///< Needs one cost per class, no iteration limit, and 16 bytes per pair of rows.
  incremental,  ///< arpal's own.
};

inline constexpr Index kLibsvmRows = 100;

struct Fit {
  Model model;  ///< Its support_ids() are positions in the rows given.
  bool converged = true;
  std::vector<Index> n_iterations;     ///< Per machine.
  std::optional<double> squared_norm;  ///< Of all machines together; LIBSVM does not tell.
};

/// `classes` and `costs` hold one value per row, as in Labels.
Fit fit(const Space& space, const Rows& rows, std::span<const int> classes,
        std::span<const double> costs, Solver solver = Solver::automatic,
        const SolverOptions& options = {});

}  // namespace arpal
