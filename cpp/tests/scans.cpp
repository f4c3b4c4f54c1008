#include <algorithm>
#include <cmath>
#include <memory>

#include "check.hpp"
#include "samples.hpp"

using namespace tests;

TEST(values_and_margins_equal_sums_over_support_vectors) {
  for (const int n_classes : {2, 5, 18}) {
    for (const KernelType type : {KernelType::rbf, KernelType::poly, KernelType::linear}) {
      const Sample sample(70, 11, n_classes);
      const Model model = sample.model(40, type);
      const std::vector<float> values = pair_values(model, sample.bytes());
      const std::vector<float> found = margins(model, sample.sparse());
      for (const Index row : {0, 64, 69}) {
        std::vector<double> scores(n_classes, INFINITY);
        for_each_pair(n_classes, [&](int a, int b, Index machine) {
          const double value = sample.value(model, a, b, row);
          CHECK(close(values[(row * std::ssize(model.machines())) + machine], value, 1e-3));
          scores[a] = std::min(scores[a], value);
          scores[b] = std::min(scores[b], -value);
        });
        CHECK(close(found[row], std::abs(*std::max_element(scores.begin(), scores.end())), 1e-3));
      }
    }
  }
}

TEST(picks_depend_on_neither_cache_nor_threads) {
  constexpr Index kRows = 3001, kPicks = 25;
  const auto eligible = std::make_unique<bool[]>(kRows);
  for (Index row = 0; row < kRows; ++row) eligible[row] = row % 7 != 0;
  for (const int n_classes : {2, 6}) {
    const Sample sample(kRows, 13, n_classes);
    const Rows rows = n_classes == 2 ? sample.sparse() : sample.bytes();
    IncrementalSvm svm(sample.space(KernelType::rbf, rows.is_sparse()));
    Scanner scanners[] = {Scanner(rows), Scanner(rows), Scanner(rows)};
    const ScanOptions options[] = {{0, 1}, {100'000, 2}, {1U << 26U, 4}};
    for (const Index n_labels : {20, 60, 45}) {
      svm.update(rows, sample.labels(n_labels));
      for (const auto kind :
           {Score::Kind::margin, Score::Kind::negated_entropy, Score::Kind::relevance}) {
        const Score score{kind, 1};
        std::vector<float> scores(kRows);
        Scanner(rows).scores(svm.model(), score, scores);
        for (Index row = 0; row < kRows; row += 7) scores[row] = INFINITY;
        const std::vector<Index> expected = top_q<float>(scores, kPicks);
        for (int i = 0; i < 3; ++i) {
          CHECK(scanners[i]
                    .top(svm.model(), score, kPicks, {eligible.get(), kRows}, options[i])
                    .positions == expected);
        }
      }
    }
  }
}

TEST(top_q_equals_a_stable_sort) {
  const Sample sample(1000, 1);
  std::vector<Index> order = sample.ids;
  std::sort(order.begin(), order.end(), [&](Index a, Index b) {
    return std::pair(sample.cells[a], a) < std::pair(sample.cells[b], b);
  });
  for (const Index q : {2000, 1000, 700, 17, 1, 0}) {
    order.resize(std::min<Index>(q, 1000));
    CHECK(top_q<double>(sample.cells, q) == order);
  }
}

TEST(similarity_is_the_cosine_of_linear_weights) {
  const Sample sample(80, 6, 2);
  const Model models[] = {sample.model(20, KernelType::linear),
                          sample.model(80, KernelType::linear)};
  const auto product = [&](const Model& a, const Model& b) {
    const std::vector<Index> rows_a = a.support_ids(), rows_b = b.support_ids();
    const std::vector<double> coef_a = a.dual().coef, coef_b = b.dual().coef;
    double sum = 0;
    for (std::size_t i = 0; i < rows_a.size(); ++i) {
      for (std::size_t j = 0; j < rows_b.size(); ++j) {
        sum += coef_a[i] * coef_b[j] * sample.kernel(a.space().kernel, rows_a[i], rows_b[j]);
      }
    }
    return sum;
  };
  const double norms = std::sqrt(product(models[0], models[0]) * product(models[1], models[1]));
  CHECK(close(model_similarity(models[0], models[1]), product(models[0], models[1]) / norms, 1e-3));
}
