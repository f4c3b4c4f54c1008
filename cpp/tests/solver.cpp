#include "check.hpp"
#include "samples.hpp"

using namespace tests;

// Both solvers stop within 1e-3 of the optimality conditions, from different sides.
constexpr double kSolverGap = 1e-2;

TEST(warm_starts_reach_what_libsvm_reaches) {
  for (const KernelType type : {KernelType::rbf, KernelType::linear}) {
    for (const bool is_sparse : {false, true}) {
      Sample sample(120, 30, 4);
      const Rows rows = is_sparse ? sample.sparse() : sample.dense();
      const Space space = sample.space(type, is_sparse);
      IncrementalSvm svm(space, {.cache_bytes = is_sparse ? 0 : 1U << 20U});
      // A class arrives late, labels grow and shrink, and each step corrects one.
      for (const Index n : {3, 40, 120, 70}) {
        sample.classes[n / 2] = 0;
        const Labels labels = sample.labels(n);
        svm.update(rows, labels);
        const Fit oracle =
            fit(space, rows.slice(0, n), labels.classes, labels.costs, Solver::libsvm);
        CHECK(svm.converged());
        CHECK(
            all_close(pair_values(svm.model(), rows), pair_values(oracle.model, rows), kSolverGap));
      }
    }
  }
}

TEST(a_restored_solver_goes_on_exactly) {
  const Sample sample(90, 9);
  IncrementalSvm first(sample.space()), second(sample.space());
  first.update(sample.dense(), sample.labels(60));
  const IncrementalSvm::State state = first.state();
  second.restore(sample.dense().select(state.ids), state);
  for (IncrementalSvm* svm : {&first, &second}) svm->update(sample.dense(), sample.labels(90));
  CHECK(first.model().dual().coef == second.model().dual().coef);
}

TEST(a_trial_equals_a_refit_with_that_label) {
  const Sample sample(61, 9, 2);
  const Rows rows = sample.dense();
  IncrementalSvm svm(sample.space());
  svm.update(rows, sample.labels(60));
  const std::vector<Trial> trials{{.row = 0, .code = 0, .rival = 1, .cost = sample.costs[60]}};
  const TrialResults results = svm.try_labels(rows.slice(60, 1), trials, rows);
  CHECK(all_close(results.probe_values, pair_values(sample.model(61), rows), kSolverGap));
}

TEST(a_fit_on_a_kernel_matrix_equals_one_on_its_rows) {
  const Sample sample(50, 9, 2);
  std::vector<float> gram(50 * 50);
  kernel_matrix(sample.space(), sample.dense(), sample.dense(), gram);
  const std::vector<Index> starts{0, 50};
  std::vector<double> bounds = sample.costs, coef(50);
  for (Index row = 1; row < 50; row += 2) bounds[row] *= -1;
  const std::vector<double> bias = fit_on_gram(gram, 50, {starts, sample.ids, bounds}, coef);
  const std::vector<float> expected = pair_values(sample.model(50), sample.dense());
  for (Index row = 0; row < 50; ++row) {
    double value = bias[0];
    for (Index other = 0; other < 50; ++other) value += coef[other] * gram[(row * 50) + other];
    CHECK(close(value, expected[row], kSolverGap));
  }
}
