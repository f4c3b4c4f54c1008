#include "samples.hpp"

#include <algorithm>
#include <cmath>
#include <random>

namespace tests {

Sample::Sample(Index n_rows, Index n_columns, int n_classes)
    : n_rows(n_rows), n_columns(n_columns) {
  std::minstd_rand random(n_rows + n_columns);
  for (Index row = 0; row < n_rows; ++row) {
    ids.push_back(row);
    classes.push_back(static_cast<int>(row % n_classes));
    costs.push_back(2);
    for (Index column = 0; column < n_columns; ++column) {
      const unsigned spread = column % n_classes == classes.back() ? 9 : 4;
      const auto cell = static_cast<std::uint8_t>(random() % 2 == 0 ? 0 : 1 + (random() % spread));
      cells.push_back(cell);
      bytes_.push_back(cell);
      if (cell == 0) continue;
      non_zeros_.push_back(cell);
      columns_.push_back(static_cast<std::int32_t>(column));
    }
    row_starts_.push_back(std::ssize(columns_));
  }
}

Rows Sample::dense() const { return Rows::dense(cells.data(), Dtype::float64, n_rows, n_columns); }

Rows Sample::bytes() const { return Rows::dense(bytes_.data(), Dtype::uint8, n_rows, n_columns); }

Rows Sample::sparse() const {
  return Rows::csr(non_zeros_.data(), Dtype::float32, columns_, row_starts_, n_columns);
}

Space Sample::space(KernelType type, bool is_sparse) const {
  const Kernel kernel{type, 0.1 / static_cast<double>(n_columns), 0.5, 3};
  return Space::around(kernel, profile(is_sparse ? sparse() : dense()));
}

Labels Sample::labels(Index n) const {
  return {std::span(ids).first(n), std::span(classes).first(n), std::span(costs).first(n)};
}

Model Sample::model(Index n_labels, KernelType type) const {
  IncrementalSvm svm(space(type));
  svm.update(dense(), labels(n_labels));
  return svm.model();
}

double Sample::kernel(const Kernel& kernel, Index a, Index b) const {
  double product = 0, distance = 0;
  const double *x = &cells[a * n_columns], *z = &cells[b * n_columns];
  for (Index column = 0; column < n_columns; ++column) {
    product += x[column] * z[column];
    distance += (x[column] - z[column]) * (x[column] - z[column]);
  }
  const double inner = (kernel.gamma * product) + kernel.coef0;
  switch (kernel.type) {
    case KernelType::linear:
      return product;
    case KernelType::rbf:
      return std::exp(-kernel.gamma * distance);
    case KernelType::poly:
      return std::pow(inner, kernel.degree);
    case KernelType::sigmoid:
      return std::tanh(inner);
    case KernelType::tanimoto:
      break;
  }
  return distance + product == 0 ? 1 : product / (distance + product);
}

double Sample::value(const Model& model, int a, int b, Index row) const {
  const Dual dual = model.dual();
  const std::vector<Index> support = model.support_ids();
  double sum = dual.bias[machine_index(a, b, model.n_classes())];
  for (Index i = 0; i < std::ssize(support); ++i) {
    const int own = classes[support[i]];
    if (own != a && own != b) continue;
    const double coef = dual.coef[((own == a ? b - 1 : a) * std::ssize(support)) + i];
    sum += coef * kernel(model.space().kernel, support[i], row);
  }
  return sum;
}

std::vector<float> pair_values(const Model& model, const Rows& rows, int n_threads) {
  std::vector<float> values(rows.n_samples() * n_columns(model, Output::pair_values));
  Scanner(rows).evaluate(model, Output::pair_values, values, {.n_threads = n_threads});
  return values;
}

bool close(double found, double expected, double tolerance) {
  return std::abs(found - expected) <= tolerance * std::max(1.0, std::abs(expected));
}

bool all_close(const std::vector<float>& found, const std::vector<float>& expected,
               double tolerance) {
  return std::equal(found.begin(), found.end(), expected.begin(), expected.end(),
                    [&](float a, float b) { return close(a, b, tolerance); });
}

}  // namespace tests
