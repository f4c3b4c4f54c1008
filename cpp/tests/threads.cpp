#include <thread>

#include "check.hpp"
#include "samples.hpp"

using namespace tests;

TEST(callers_on_several_threads_share_the_workers_and_a_model) {
  const Sample sample(2000, 12, 5);
  const Model shared = sample.model(100);
  const auto work = [&](int n_threads) {
    const Labels labels = sample.labels(150);
    std::vector<std::vector<float>> results{pair_values(shared, sample.dense(), n_threads)};
    for (const Solver solver : {Solver::libsvm, Solver::incremental}) {
      const Fit own = fit(sample.space(), sample.dense().slice(0, 150), labels.classes,
                          labels.costs, solver, {.n_threads = n_threads});
      results.push_back(margins(own.model, sample.dense(), n_threads));
    }
    IncrementalPca pca;
    pca.partial_fit(sample.dense(), n_threads);
    results.emplace_back(pca.summary.begin(), pca.summary.end());
    results.push_back(nearest_neighbours(sample.dense(), sample.dense().slice(0, 99), 3, n_threads)
                          .squared_distances);
    return results;
  };
  std::vector<std::vector<float>> results[3];
  std::vector<std::thread> callers;
  for (auto& result : results) callers.emplace_back([&work, &result] { result = work(4); });
  for (std::thread& caller : callers) caller.join();
  const auto alone = work(1);
  for (const auto& result : results) CHECK(result == alone);
}

TEST(an_interrupted_solver_and_scanner_stay_usable) {
  struct Interrupted : std::exception {};
  const Sample sample(2000, 12, 5);
  IncrementalSvm svm(sample.space(), {.n_threads = 4});
  Scanner scanner(sample.dense());
  const auto is_interrupted = [](const auto& call) {
    bool result = false;
    set_interrupt_hook([] { throw Interrupted(); });
    // A thread runs the hook at its first chance, and only later waits between polls.
    std::thread([&] { result = throws<Interrupted>(call); }).join();
    set_interrupt_hook(nullptr);
    return result;
  };
  const auto update = [&] { svm.update(sample.dense(), sample.labels(100)); };
  const auto scan = [&] { return scanner.top(svm.model(), {}, 10, {}, {1U << 26U, 1}).positions; };
  CHECK(is_interrupted(update));
  update();
  CHECK(is_interrupted(scan));
  CHECK(scan() == top_q<float>(margins(sample.model(100), sample.dense()), 10));
}
