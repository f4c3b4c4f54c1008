#include "linear.hpp"

#include <algorithm>
#include <utility>

#include "basis.hpp"

namespace arpal {
namespace {

void append_dense(const Model& model, int n_threads, RowStore& store) {
  const Space& space = model.space();
  const Index width = space.n_features;
  const Index n_machines = std::ssize(model.machines());
  const Rows rows = model.basis()->rows();
  std::vector<double> weights(n_machines * width);
  parallel_for(n_machines, n_threads, [&](Index machine, int) {
    std::vector<double> cells(width);
    double* sums = &weights[machine * width];
    for (const Model::Term term : model.machines()[machine].terms) {
      rows.read(term.slot, cells.data());
      for (std::size_t i = 0; i < space.origin.size(); ++i) cells[i] -= space.origin[i];
      for (Index i = 0; i < width; ++i) sums[i] += term.coef * cells[i];
    }
  });
  store.append(Rows::dense(weights.data(), Dtype::float64, n_machines, width));
}

void append_sparse(const Model& model, RowStore& store) {
  const Index width = model.space().n_features;
  const Rows rows = model.basis()->rows();
  std::vector<double> sums(width);
  SparseRow cells;
  for (const Model::Machine& machine : model.machines()) {
    SparseRow weights;
    for (const Model::Term term : machine.terms) {
      rows.read(term.slot, cells);
      for (std::size_t i = 0; i < cells.columns.size(); ++i) {
        if (sums[cells.columns[i]] == 0) weights.columns.push_back(cells.columns[i]);
        sums[cells.columns[i]] += term.coef * cells.values[i];
      }
    }
    std::ranges::sort(weights.columns);
    weights.columns.erase(std::unique(weights.columns.begin(), weights.columns.end()),
                          weights.columns.end());
    for (const std::int32_t column : weights.columns) {
      weights.values.push_back(std::exchange(sums[column], 0));
    }
    const Index bounds[] = {0, std::ssize(weights.columns)};
    store.append(Rows::csr(weights.values.data(), Dtype::float64, weights.columns, bounds, width));
  }
}

}  // namespace

bool is_worth_collapsing(const Model& model) {
  // Sparse weights fill in, and each round would pay for them where cached columns are free.
  const std::size_t saving = model.space().sparse ? 32 : 1;
  return model.space().kernel.type == KernelType::linear && !model.machines().empty() &&
         model.machines().size() * saving <= model.support().size();
}

RowStore machine_weights(const Model& model, int n_threads) {
  RowStore store(model.space().n_features, model.space().sparse);
  model.space().sparse ? append_sparse(model, store) : append_dense(model, n_threads, store);
  return store;
}

}  // namespace arpal
