#include "libsvm_fit.hpp"

#include <svm.h>

#include <cstdlib>
#include <cstring>
#include <mutex>

namespace arpal {
namespace {

using namespace libsvm;

// LIBSVM tells how many steps it took only by printing the number.
thread_local Index last_iterations = 0;

void read_message(const char* message) {
  if (const char* found = std::strstr(message, "#iter = ")) {
    last_iterations = std::strtoll(std::strchr(found, '=') + 1, nullptr, 10);
  }
}

struct FreeModel {
  void operator()(svm_model* model) const { svm_free_and_destroy_model(&model); }
};

}  // namespace

Model::Machine fit_with_libsvm(const Gram& gram, int a, int b, std::span<const double> costs,
                               double tolerance, Index& n_iterations) {
  static std::once_flag silenced;
  std::call_once(silenced, [] { svm_set_print_string_function(read_message); });

  const std::vector<Index> slots = gram.slots(a, b);
  const auto size = static_cast<int>(slots.size());

  // A precomputed row is its number from 1, its kernel values and an end mark.
  const Index width = size + 2;
  const Buffer<svm_node> nodes(size * width);
  std::vector<svm_node*> rows(size);
  std::vector<double> targets(size);
  std::vector<float> column(size);
  const Gram::ColumnReader read_column = gram.reader(a, b);
  for (int i = 0; i < size; ++i) {
    read_column(i, column.data());
    rows[i] = nodes.data() + (i * width);
    rows[i][0] = {0, i + 1.0};
    for (int j = 0; j < size; ++j) rows[i][j + 1] = {j + 1, column[j]};
    rows[i][size + 1] = {-1, 0};
    // LIBSVM's first class is the first it sees, and its decision is positive for that one.
    targets[i] = gram.code(slots[i]) == a ? 0 : 1;
  }

  int labels[] = {0, 1};
  double weights[] = {costs[slots.front()], costs[slots.back()]};
  svm_parameter parameters{};
  parameters.svm_type = C_SVC;
  parameters.kernel_type = PRECOMPUTED;
  parameters.cache_size = 100;
  parameters.eps = tolerance;
  parameters.C = 1;
  parameters.nr_weight = 2;
  parameters.weight_label = labels;
  parameters.weight = weights;
  parameters.shrinking = 1;
  const svm_problem problem{size, targets.data(), rows.data()};
  const std::unique_ptr<svm_model, FreeModel> fitted(svm_train(&problem, &parameters));

  Model::Machine machine{{}, -fitted->rho[0]};
  for (int i = 0; i < fitted->l; ++i) {
    machine.terms.push_back({slots[fitted->sv_indices[i] - 1], fitted->sv_coef[0][i]});
  }
  n_iterations = last_iterations;
  return machine;
}

}  // namespace arpal
