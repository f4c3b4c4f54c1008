#include "arpal/similarity.hpp"

#include <algorithm>
#include <cmath>

#include "require.hpp"
#include "sweep.hpp"

namespace arpal {
namespace {

Model without_biases(const Model& model) {
  std::vector<Model::Machine> machines = model.machines();
  for (Model::Machine& machine : machines) machine.bias = 0;
  return {model.basis(), model.classes(), std::move(machines)};
}

}  // namespace

ModelProjector::ModelProjector(const Model& reference)
    : reference_(without_biases(reference)), position_of_code_(kMaxClasses, -1) {
  for (int c = 0; c < reference.n_classes(); ++c) position_of_code_[reference.classes()[c]] = c;
}

void ModelProjector::project_new_vectors(const Model& other, int n_threads) {
  if (basis_ != other.basis()) values_.clear();
  basis_ = other.basis();
  values_.resize(basis_->size());

  std::vector<Index> slots;
  std::vector<int> own_class;
  const Index* slot = other.support().data();
  for (int c = 0; c < other.n_classes(); ++c) {
    const int position = position_of_code_[other.classes()[c]];
    for (const Index* end = slot + other.n_support()[c]; slot < end; ++slot) {
      if (position < 0 || !values_[*slot].empty()) continue;
      slots.push_back(*slot);
      own_class.push_back(position);
    }
  }

  const int n_classes = reference_.n_classes();
  const auto keep_own_machines = [&](const TileValues& tile) {
    std::vector<std::vector<float>> rows(tile.n_rows, std::vector<float>(n_classes));
    const std::span<const int> classes(&own_class[tile.first_row()], tile.n_rows);
    std::vector<bool> is_present(n_classes);
    for (const int c : classes) is_present[c] = true;
    for_each_pair(n_classes, [&](int a, int b, Index machine) {
      if (!is_present[a] && !is_present[b]) return;
      float values[kTileRows];
      tile(machine, values);
      for (Index row = 0; row < tile.n_rows; ++row) {
        if (classes[row] == a) rows[row][b] = values[row];
        if (classes[row] == b) rows[row][a] = -values[row];
      }
    });
    for (Index row = 0; row < tile.n_rows; ++row) {
      values_[slots[tile.first_row() + row]] = std::move(rows[row]);
    }
  };
  Sweep(basis_->rows().select(slots)).run(reference_, false, {0, n_threads}, keep_own_machines);
}

double ModelProjector::inner_product(const Model& other, int n_threads) {
  project_new_vectors(other, n_threads);
  double sum = 0;
  for_each_pair(other.n_classes(), [&](int a, int b, Index machine) {
    const int first = position_of_code_[other.classes()[a]];
    const int second = position_of_code_[other.classes()[b]];
    if (first < 0 || second < 0) return;
    for (const Model::Term term : other.machines()[machine].terms) {
      sum += std::abs(term.coef) * values_[term.slot][term.coef > 0 ? second : first];
    }
  });
  return sum;
}

double cosine(double inner_product, double squared_norm_a, double squared_norm_b) {
  if (squared_norm_a <= 0 || squared_norm_b <= 0) {
    return squared_norm_a <= 0 && squared_norm_b <= 0 ? 1 : 0;
  }
  return std::clamp(inner_product / std::sqrt(squared_norm_a * squared_norm_b), -1.0, 1.0);
}

double model_similarity(const Model& a, const Model& b, int n_threads,
                        std::optional<double> squared_norm_a,
                        std::optional<double> squared_norm_b) {
  const Kernel& first = a.space().kernel;
  const Kernel& second = b.space().kernel;
  require(first.type == second.type && first.gamma == second.gamma && first.coef0 == second.coef0 &&
              first.degree == second.degree,
          "the models have different kernels or kernel parameters");
  if (&a == &b) return 1;
  ModelProjector onto_a(a);
  const double product = onto_a.inner_product(b, n_threads);
  return cosine(product, squared_norm_a ? *squared_norm_a : onto_a.inner_product(a, n_threads),
                squared_norm_b ? *squared_norm_b : ModelProjector(b).inner_product(b, n_threads));
}

}  // namespace arpal
