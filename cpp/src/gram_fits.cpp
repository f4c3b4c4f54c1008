#include "arpal/gram_fits.hpp"

#include <algorithm>
#include <cmath>

#include "dual_solver.hpp"
#include "parallel.hpp"
#include "require.hpp"

namespace arpal {
namespace {

void check(std::span<const float> gram, Index size, const BinaryProblems& problems,
           std::span<const double> coef) {
  const auto& [starts, rows, bounds] = problems;
  require(std::ssize(gram) == size * size, "the kernel matrix must be square");
  require(!starts.empty() && starts.front() == 0 && std::ranges::is_sorted(starts) &&
              starts.back() == std::ssize(rows) && bounds.size() == rows.size() &&
              coef.size() == rows.size(),
          "the problems' starts, rows, bounds and coefficients do not match");
  for (std::size_t i = 0; i < rows.size(); ++i) {
    require(0 <= rows[i] && rows[i] < size, "row ", rows[i], " is outside the kernel matrix");
    require(std::isfinite(bounds[i]) && std::isfinite(coef[i]), "costs must be finite");
  }
}

}  // namespace

std::vector<double> fit_on_gram(std::span<const float> gram, Index size,
                                const BinaryProblems& problems, std::span<double> coef,
                                const SolverOptions& options) {
  check(gram, size, problems, coef);
  std::vector<double> biases(problems.starts.size() - 1);
  std::vector<DualSolver> solvers(n_workers(options.n_threads));
  parallel_for(std::ssize(biases), options.n_threads, [&](Index index, int worker) {
    const Index first = problems.starts[index];
    const Index count = problems.starts[index + 1] - first;
    const auto rows = problems.rows.subspan(first, count);
    const auto bounds = problems.bounds.subspan(first, count);
    require(std::ranges::any_of(bounds, [](double bound) { return bound > 0; }) &&
                std::ranges::any_of(bounds, [](double bound) { return bound < 0; }),
            "problem ", index, " needs rows of both signs");
    std::vector<float> diagonal;
    for (const Index row : rows) diagonal.push_back(gram[row * (size + 1)]);
    const auto read_column = [&](Index i, float* out) {
      const float* values = &gram[rows[i] * size];
      for (const Index row : rows) *out++ = values[row];
    };
    const DualProblem problem{bounds,
                              diagonal,
                              read_column,
                              options.tolerance,
                              options.max_iterations,
                              options.cache_bytes / std::ssize(solvers)};
    biases[index] = solvers[worker].solve(problem, coef.subspan(first, count)).bias;
  });
  return biases;
}

}  // namespace arpal
