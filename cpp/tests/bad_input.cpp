#include <cmath>
#include <limits>
#include <random>

#include "check.hpp"
#include "samples.hpp"

using namespace tests;

namespace {

/// Shortens the list, lengthens it, or changes a value to a near or an extreme one.
template <class T>
void damage(std::vector<T>& values, std::minstd_rand& random) {
  using Limits = std::numeric_limits<T>;
  T& value = values[random() % values.size()];
  const T others[] = {
      0, -1, value + 1, values[0], Limits::max(), Limits::lowest(), Limits::quiet_NaN()};
  const auto choice = random() % (std::size(others) + 2);
  if (choice < std::size(others)) {
    value = others[choice];
  } else {
    values.resize(choice == std::size(others) ? values.size() - 1 : values.size() + 1);
  }
}

}  // namespace

TEST(bad_arguments_are_refused_and_change_nothing) {
  Sample sample(30, 4);
  const Rows rows = sample.dense();
  IncrementalSvm svm(sample.space());
  svm.update(rows, sample.labels(20));
  const std::vector<double> before = svm.model().dual().coef;
  const std::vector<Index> outside{30};
  std::vector<float> too_short(29);
  CHECK_REFUSED(rows.select(outside));
  CHECK_REFUSED(rows.slice(29, 2));
  CHECK_REFUSED(margins(svm.model(), Sample(30, 5).dense()));
  CHECK_REFUSED(Scanner(rows).scores(svm.model(), {}, too_short));
  CHECK_REFUSED(svm.update(rows, {sample.ids, sample.labels(29).classes, sample.costs}));
  sample.classes[25] = kMaxClasses;
  CHECK_REFUSED(svm.update(rows, sample.labels(30)));
  sample.cells[(22 * 4) + 1] = NAN;
  CHECK_REFUSED(profile(rows));
  CHECK_REFUSED(top_q<double>(sample.cells, 1));
  CHECK_REFUSED(svm.update(rows, sample.labels(24)));
  CHECK(svm.model().dual().coef == before);
}

// These two come from files. The sanitizers judge what happens to those that are accepted.

TEST(damaged_solver_states_are_refused_or_harmless) {
  const Sample sample(24, 4);
  const Rows rows = sample.dense();
  const Space space = sample.space();
  IncrementalSvm source(space);
  source.update(rows, sample.labels(18));
  int n_refused = 0;
  std::minstd_rand random(sample.n_rows);
  for (int round = 0; round < 900; ++round) {
    IncrementalSvm::State state = source.state();
    int field = 0;
    const auto damage_one = [&](auto&... fields) {
      ((field++ == round % 9 ? damage(fields, random) : void()), ...);
    };
    damage_one(state.ids, state.classes, state.costs, state.support_ids, state.squared_norms,
               state.dual.classes, state.dual.n_support, state.dual.coef, state.dual.bias);
    n_refused += throws([&] {
      IncrementalSvm svm(space, {.max_iterations = 1000});
      svm.restore(rows.slice(0, 18), state);
      svm.update(rows, sample.labels(24));
      Scanner(rows).top(svm.model(), {}, 3);
    });
    throws([&] { margins(Model(space, rows.select(state.support_ids), state.dual), rows); });
  }
  CHECK(n_refused > 300 && n_refused < 900);
}

TEST(damaged_sparse_rows_are_refused_or_harmless) {
  const Model model = Sample(24, 4).model(24);
  int n_refused = 0;
  std::minstd_rand random(model.n_classes());
  for (int round = 0; round < 400; ++round) {
    std::vector<std::int32_t> columns{0, 2, 1, 2, 3};
    std::vector<Index> starts{0, 2, 2, 5};
    round % 2 == 0 ? damage(columns, random) : damage(starts, random);
    const std::vector<float> values(columns.size(), 1);
    n_refused += throws(
        [&] { margins(model, Rows::csr(values.data(), Dtype::float32, columns, starts, 4)); });
  }
  CHECK(n_refused > 200 && n_refused < 400);
}
