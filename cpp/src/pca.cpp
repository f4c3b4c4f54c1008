#include "arpal/pca.hpp"

#include <cmath>

#include "require.hpp"
#include "scatter.hpp"
#include "sketch.hpp"
#include "symmetric_eigen.hpp"

namespace arpal {
namespace {

using Cells = Matrix<double>::Cells;

Eigen::Map<const Cells> as_matrix(const std::vector<double>& cells, Index width) {
  return {cells.data(), std::ssize(cells) / width, width};
}

template <class Derived>
std::vector<double> cells_of(const Eigen::MatrixBase<Derived>& matrix) {
  std::vector<double> cells(matrix.size());
  Eigen::Map<Cells>(cells.data(), matrix.rows(), matrix.cols()) = matrix;
  return cells;
}

// The fewest leading values that exceed a share of the total.
std::vector<double> leading_values(SymmetricEigen& eigen, double total, Index limit, double share) {
  std::vector<double> values;
  for (double sum = 0; std::ssize(values) < limit && (share >= 1 || sum <= share * total);) {
    sum += values.emplace_back(eigen.value(std::ssize(values)));
    if (share < 1 && total == 0) break;
  }
  return values;
}

Components components_of(const Matrix<double>& axes, const std::vector<double>& values,
                         Index n_samples) {
  Components result{cells_of(axes.cells().transpose()),
                    cells_of(as_vector(values) / std::max<Index>(1, n_samples - 1))};
  Eigen::Map<Cells> rows(result.axes.data(), axes.n_columns(), axes.n_rows());
  for (auto axis : rows.rowwise()) {
    Index largest = 0;
    axis.cwiseAbs().maxCoeff(&largest);
    if (axis[largest] < 0) axis *= -1;
  }
  return result;
}

void check_state(const IncrementalPca& pca) {
  const std::size_t width = pca.mean.size();
  const bool is_exact = std::ssize(pca.mean) <= IncrementalPca::kExactFeatures;
  require(pca.sketch_rank > 0 && pca.squared_deviations.size() == width &&
              (pca.n_samples > 0) == (width > 0) &&
              (is_exact ? pca.summary.size() == width * width
                        : !pca.summary.empty() && pca.summary.size() % width == 0),
          "the PCA's saved state is inconsistent");
}

}  // namespace

void IncrementalPca::partial_fit(const Rows& rows, int n_threads) {
  check_state(*this);
  const Index width = rows.n_features();
  require(n_samples == 0 || width == std::ssize(mean), "X has ", width,
          " features, but earlier batches had ", mean.size());
  if (rows.n_samples() == 0) return;

  // Two groups' scatters add up to the whole one, plus one term for the gap between their means.
  const auto n_old = static_cast<double>(n_samples);
  const auto n_new = static_cast<double>(rows.n_samples());
  const auto gap_to = [&](const std::vector<double>& batch_mean) -> Eigen::RowVectorXd {
    return as_vector(batch_mean) - as_vector(n_samples > 0 ? mean : batch_mean);
  };
  const double gap_weight = n_old * n_new / (n_old + n_new);
  std::vector<double> batch_mean;
  Eigen::RowVectorXd batch_squares;
  if (width <= kExactFeatures) {
    Scatter batch = scatter_of(rows, n_threads);
    batch_mean = std::move(batch.mean);
    batch_squares = batch.sums.cells().diagonal().cwiseMax(0);
    const Eigen::RowVectorXd gap = gap_to(batch_mean);
    summary.resize(width * width);
    Eigen::Map<Cells> sums(summary.data(), width, width);
    for (Index i = 0; i < width; ++i) {
      sums.row(i).tail(width - i) +=
          (batch.sums.cells().row(i) + (gap_weight * gap[i] * gap)).tail(width - i);
    }
  } else {
    const Profile batch = profile(rows, {}, n_threads);
    batch_mean = batch.mean;
    batch_squares = n_new * as_vector(batch.variance);
    const auto sketch = as_matrix(summary, width);
    const Matrix<double> earlier(sketch.rows() + 1, width);
    earlier.cells() << sketch, std::sqrt(gap_weight) * gap_to(batch_mean);
    summary =
        cells_of(extended_sketch(earlier, rows, batch, sketch_rank, n_threads).cells().transpose());
  }
  const Eigen::RowVectorXd gap = gap_to(batch_mean);
  mean = cells_of(as_vector(batch_mean) - (gap * (n_old / (n_old + n_new))));
  squared_deviations.resize(width);
  squared_deviations =
      cells_of(as_vector(squared_deviations) + batch_squares + (gap_weight * gap.cwiseAbs2()));
  n_samples += rows.n_samples();
}

Components IncrementalPca::components(Index max_components, double share, int n_threads) const {
  check_state(*this);
  require(n_samples > 0, "the PCA has seen no rows");
  require(max_components > 0 && share > 0, "ask for at least one component");
  const Index width = std::ssize(mean);
  const auto cells = as_matrix(summary, width);
  const double total = as_vector(squared_deviations).sum();
  const Index limit = std::min({max_components, cells.rows(), n_samples, width});
  if (width <= kExactFeatures) {
    SymmetricEigen eigen(cells.transpose());
    const std::vector<double> values = leading_values(eigen, total, limit, share);
    return components_of(eigen.vectors(std::ssize(values), n_threads), values, n_samples);
  }
  // The eigenvectors of SS' lead to those of S'S, and SS' is small.
  const Matrix<double> sketch(cells.transpose());
  SymmetricEigen eigen(column_products(sketch, n_threads).cells());
  const std::vector<double> values = leading_values(eigen, total, limit, share);
  const Index n_real =
      std::ranges::count_if(values, [&](double value) { return value > 1e-15 * values[0]; });
  const Matrix<double> vectors = eigen.vectors(std::ssize(values), n_threads);
  return components_of(sketch_axes(sketch, vectors, n_real, n_threads), values, n_samples);
}

}  // namespace arpal
