// arpal trains with its LIBSVM, and the host's own still prints through the host's hook.
#include <svm.h>

#include <arpal/arpal.hpp>

int main() {  // NOLINT(bugprone-exception-escape)
  static int n_messages = 0;
  svm_set_print_string_function([](const char*) { ++n_messages; });

  double cells[] = {-1, 1};
  const auto rows = arpal::Rows::dense(cells, arpal::Dtype::float64, 2, 1);
  const auto space = arpal::Space::around({}, arpal::profile(rows));
  arpal::fit(space, rows, std::vector{0, 1}, std::vector{1.0, 1.0}, arpal::Solver::libsvm);
  if (n_messages > 0) return 1;

  svm_node nodes[] = {{1, -1}, {-1, 0}, {1, 1}, {-1, 0}};
  svm_node* own_rows[] = {&nodes[0], &nodes[2]};
  const svm_problem problem{2, cells, own_rows};
  svm_parameter parameters{};
  parameters.cache_size = parameters.C = 1;
  parameters.eps = 1e-3;
  svm_model* model = svm_train(&problem, &parameters);
  const bool is_right = svm_predict(model, own_rows[1]) == 1;
  svm_free_and_destroy_model(&model);
  return is_right && n_messages > 0 ? 0 : 1;
}
