// The ARPAL loop on a host's own buffer. It prints each round's picks, as host.py does.
#include <arpal/arpal.hpp>
#include <iostream>
#include <memory>
#include <optional>
#include <random>

int main() {  // NOLINT(bugprone-exception-escape)
  constexpr arpal::Index kRows = 5000, kFeatures = 8, kBatch = 10, kRounds = 30;
  constexpr double kSigma = 0.9, kCost = 10;

  std::vector<float> cells(kRows * kFeatures);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): host.py draws the same.
  for (float& cell : cells) cell = static_cast<float>(random() % 1024) / 1024;
  const auto pool = arpal::Rows::dense(cells.data(), arpal::Dtype::float32, kRows, kFeatures);

  std::vector<arpal::Index> ids;
  std::vector<int> classes;
  const auto unlabelled = std::make_unique<bool[]>(kRows);
  std::fill_n(unlabelled.get(), kRows, true);
  const auto ask_someone = [&](arpal::Index id) {
    const float* row = &cells[id * kFeatures];
    ids.push_back(id);
    classes.push_back((row[0] > row[1]) + (row[2] > 0.5));
    unlabelled[id] = false;
  };
  for (arpal::Index id = 0; id < 20; ++id) ask_someone(id);

  const arpal::Kernel kernel{.type = arpal::KernelType::rbf, .gamma = 0.5};
  arpal::IncrementalSvm svm(arpal::Space::around(kernel, arpal::profile(pool)));
  arpal::Scanner scanner(pool);
  std::optional<arpal::Model> ranked_by;
  std::vector<arpal::Index> ranking;
  for (arpal::Index round = 0, next = 0; round < kRounds; ++round) {
    svm.update(pool, {ids, classes, std::vector(ids.size(), kCost)});
    // Rank the pool again only when the model has moved far from the one that ranked it.
    if (!ranked_by || arpal::model_similarity(*ranked_by, svm.model()) < kSigma) {
      ranked_by = svm.model();
      const std::span<const bool> eligible(unlabelled.get(), kRows);
      ranking = scanner.top(svm.model(), {}, kRounds * kBatch, eligible, {.cache_bytes = 1U << 26U})
                    .positions;
      next = 0;
      std::cout << "rerank ";
    }
    for (const arpal::Index end = next + kBatch; next < end; ++next) {
      ask_someone(ranking[next]);
      std::cout << ranking[next] << (next + 1 < end ? ' ' : '\n');
    }
  }
}
