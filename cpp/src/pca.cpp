#include "arpal/pca.hpp"

#include <Eigen/QR>
#include <cmath>
#include <numeric>

#include "centres.hpp"
#include "require.hpp"
#include "scatter.hpp"
#include "symmetric_eigen.hpp"

namespace arpal {
namespace {

using RowMatrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using Vector = Eigen::Map<const Eigen::RowVectorXd>;

Vector as_vector(const std::vector<double>& values) { return {values.data(), std::ssize(values)}; }

Eigen::Map<const RowMatrix> as_matrix(const std::vector<double>& cells, Index width) {
  return {cells.data(), std::ssize(cells) / width, width};
}

std::vector<double> cells_of(const RowMatrix& matrix) {
  return {matrix.data(), matrix.data() + matrix.size()};
}

// The eigenvectors of SS' lead to those of S'S, and SS' is small.
SymmetricEigen decompose_sketch(const RowMatrix& sketch) {
  Eigen::MatrixXd products = Eigen::MatrixXd::Zero(sketch.rows(), sketch.rows());
  products.selfadjointView<Eigen::Lower>().rankUpdate(sketch);
  return SymmetricEigen(products);
}

RowMatrix extended_sketch(RowMatrix sketch, const Rows& rows, const Vector& mean,
                          const Eigen::RowVectorXd& mean_move, Index rank) {
  for (Index first = 0; first < rows.n_samples(); first += rank) {
    checkpoint();
    if (sketch.rows() > rank + 1) {
      sketch = (decompose_sketch(sketch).vectors(rank).transpose() * sketch).eval();
    }
    const Index count = std::min(rank, rows.n_samples() - first);
    const Index n_kept = sketch.rows();
    sketch.conservativeResize(n_kept + count + (first == 0 ? 1 : 0), Eigen::NoChange);
    sketch.bottomRows(1) = mean_move;
    for (Index row = 0; row < count; ++row) {
      rows.read(first + row, sketch.row(n_kept + row).data());
      sketch.row(n_kept + row) -= mean;
    }
  }
  return sketch;
}

Index count_components(const Eigen::VectorXd& values, double total, Index limit, double share) {
  Index count = 0;
  for (double sum = 0; count < limit && (share >= 1 || count == 0 || sum <= share * total);) {
    sum += values[count++];
    if (share < 1 && total == 0) break;
  }
  return count;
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
  const Profile batch = profile(rows, {}, n_threads);

  // Two groups' scatters add up to the whole one, plus one term for the gap between their means.
  const auto n_old = static_cast<double>(n_samples);
  const auto n_new = static_cast<double>(rows.n_samples());
  const Eigen::RowVectorXd gap =
      as_vector(batch.mean) - as_vector(n_samples > 0 ? mean : batch.mean);
  const Eigen::RowVectorXd mean_move = std::sqrt(n_old * n_new / (n_old + n_new)) * gap;
  if (width <= kExactFeatures) {
    std::vector<double> scatter = summary;
    scatter.resize(width * width);
    add_scatter(rows, batch, scatter, n_threads);
    for (Index i = 0; i < width; ++i) {
      for (Index j = i; j < width; ++j) scatter[(i * width) + j] += mean_move[i] * mean_move[j];
    }
    summary = std::move(scatter);
  } else {
    summary = cells_of(extended_sketch(as_matrix(summary, width), rows, as_vector(batch.mean),
                                       mean_move, sketch_rank));
  }
  mean = cells_of(as_vector(batch.mean) - (gap * (n_old / (n_old + n_new))));
  squared_deviations.resize(width);
  for (Index i = 0; i < width; ++i) {
    squared_deviations[i] += (n_new * batch.variance[i]) + (mean_move[i] * mean_move[i]);
  }
  n_samples += rows.n_samples();
}

Components IncrementalPca::components(Index max_components, double share) const {
  check_state(*this);
  require(n_samples > 0, "the PCA has seen no rows");
  require(max_components > 0 && share > 0, "ask for at least one component");
  const Index width = std::ssize(mean);
  const bool is_exact = width <= kExactFeatures;
  const auto cells = as_matrix(summary, width);
  const SymmetricEigen eigen =
      is_exact ? SymmetricEigen(cells.transpose()) : decompose_sketch(cells);
  const Eigen::VectorXd values = eigen.values().cwiseMax(0);
  const Index count =
      count_components(values, as_vector(squared_deviations).sum(),
                       std::min({max_components, values.size(), n_samples, width}), share);

  Eigen::MatrixXd axes = eigen.vectors(count);
  if (!is_exact) {
    // QR rather than dividing by singular values, some of which may be zero.
    axes = Eigen::HouseholderQR<Eigen::MatrixXd>(cells.transpose() * axes).householderQ() *
           Eigen::MatrixXd::Identity(width, count);
  }
  for (auto axis : axes.colwise()) {
    Index largest = 0;
    axis.cwiseAbs().maxCoeff(&largest);
    if (axis[largest] < 0) axis *= -1;
  }
  return {cells_of(axes.transpose()),
          cells_of(values.head(count) / std::max<Index>(1, n_samples - 1))};
}

void project(const Rows& rows, std::span<const double> mean, const Rows& axes, std::span<float> out,
             int n_threads) {
  const Index width = axes.n_features();
  require(std::ssize(mean) == width, "the mean and the axes differ in length");
  const Space unshifted{{KernelType::linear}, width, rows.is_sparse(), {}};
  Space space = unshifted;
  if (!space.sparse) space.origin.assign(mean.begin(), mean.end());
  write_blocks(space, rows, Centres(unshifted, axes, n_threads), n_threads, out);
  if (!space.sparse) return;

  std::vector<double> axis(width);
  std::vector<float> offsets;
  for (Index k = 0; k < axes.n_samples(); ++k) {
    axes.read(k, axis.data());
    offsets.push_back(
        static_cast<float>(std::inner_product(mean.begin(), mean.end(), axis.begin(), 0.0)));
  }
  for (float* cell = out.data(); cell < out.data() + out.size();) {
    for (const float offset : offsets) *cell++ -= offset;
  }
}

}  // namespace arpal
