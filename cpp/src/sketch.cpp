#include "sketch.hpp"

#include <Eigen/Cholesky>
#include <cmath>
#include <random>

#include "sparse_block.hpp"

namespace arpal {
namespace {

constexpr int kMinPasses = 2;
constexpr int kMaxPasses = 5;
constexpr Index kChunkCells = Index{1} << 21;
// Added to the diagonal of a correlation matrix: above its rounding, in double and in single
// precision data, so that dependent columns fade where they would blow up.
constexpr double kDoubleRidge = 1e-12;
constexpr double kSingleRidge = 1e-6;

// NOLINTNEXTLINE(bugprone-random-generator-seed): results must repeat.
class Noise {
 public:
  template <class Cells>
  void fill(Cells&& cells, double size) {
    for (auto row : cells.rowwise()) {
      for (auto& cell : row) cell = size * ((static_cast<double>(random_()) * 0x1p-30) - 1);
    }
  }

 private:
  std::minstd_rand random_;
};

// The triangular W for which A W has orthonormal columns, given A'A.
Matrix<double> whitening(const Matrix<double>& products, double ridge) {
  const Eigen::VectorXd scales = products.cells().diagonal().unaryExpr(
      [](double square) { return square > 0 ? 1 / std::sqrt(square) : 0; });
  Eigen::MatrixXd correlations = scales.asDiagonal() * products.cells() * scales.asDiagonal();
  correlations.diagonal().setConstant(1 + ridge);
  Eigen::MatrixXd inverse = Eigen::MatrixXd::Identity(scales.size(), scales.size());
  correlations.llt().matrixU().solveInPlace(inverse);
  return Matrix<double>(scales.asDiagonal() * inverse);
}

void orthonormalise(const Matrix<double>& columns, Matrix<double>& out, int n_threads) {
  out.clear();
  add_product(columns.cells(), whitening(column_products(columns, n_threads), kDoubleRidge), out,
              n_threads);
}

// Each pass shrinks the error of the leading half by the square of the last variances over theirs.
int passes_needed(const Matrix<double>& axes, const Matrix<double>& sums) {
  Eigen::RowVectorXd variances = Eigen::RowVectorXd::Zero(axes.n_columns());
  for (Index row = 0; row < axes.n_rows(); ++row) {
    variances += axes.cells().row(row).cwiseProduct(sums.cells().row(row));
  }
  const Index quarter = variances.size() / 4;
  const double last = variances.tail(quarter).sum();
  const double leading = variances.segment(quarter, quarter).sum();
  if (!(last > 1e-9 * variances.sum())) return kMinPasses;
  int passes = kMinPasses;
  while (passes < kMaxPasses && std::pow(last / leading, 2 * passes) > 0.02) ++passes;
  return passes;
}

// Products with the centred batch B, a chunk of rows at a time and in single precision.
class Batch {
 public:
  Batch(const Rows& rows, const Profile& profile, Index rank, int n_threads)
      : rows_(rows),
        n_threads_(n_threads),
        origin_(rows.is_sparse() ? profile.origin() : profile.mean),
        scale_(unit_scale(*std::ranges::max_element(profile.variance))),
        sparse_(origin_, scale_),
        chunk_rows_(rows_per_chunk(rows)),
        dense_(rows.is_sparse() ? 0 : chunk_rows_, rows.n_features()),
        factors_(rows.n_features(), rank),
        partial_(rows.n_features(), rank),
        rest_(rows.n_features()) {
    for (Index i = 0; i < rest_.size(); ++i) rest_[i] = (profile.mean[i] - origin_[i]) * scale_;
  }

  /// Adds B'Z to `sums`, and Z'Z to `squares` unless it is null. Z is B `axes`, or else noise.
  void add(const Matrix<double>* axes, Matrix<double>& sums, Matrix<double>* squares) {
    const Index rank = sums.n_columns();
    if (axes) factors_.cells() = axes->cells().cast<float>();
    Matrix<float> coordinates(chunk_rows_, rank);
    const Matrix<double> wide(squares ? chunk_rows_ : 0, rank);
    const Matrix<float> offsets(1, rank);
    if (axes && rows_.is_sparse()) {
      offsets.cells() = -(rest_.transpose() * axes->cells()).cast<float>();
    }
    Eigen::RowVectorXd total = Eigen::RowVectorXd::Zero(rank);
    const double unscale = axes ? 1 / scale_ : 1;
    Noise noise;
    for (Index first = 0; first < rows_.n_samples(); first += chunk_rows_) {
      const Rows chunk = rows_.slice(first, std::min(chunk_rows_, rows_.n_samples() - first));
      auto used = coordinates.cells().topRows(chunk.n_samples());
      load(chunk);
      if (axes) {
        multiply(chunk, factors_, offsets, coordinates);
      } else {
        noise.fill(used, std::sqrt(3.0 / static_cast<double>(rank)));
      }
      add_transposed(chunk, coordinates, partial_);
      for (Index row = 0; rows_.is_sparse() && row < used.rows(); ++row)
        total += used.row(row).cast<double>();
      if (squares) {
        wide.cells().topRows(used.rows()) = used.cast<double>() * unscale;
        add_product(wide.cells().topRows(used.rows()).transpose(), wide, *squares, n_threads_);
      }
      // Often enough that single precision holds, and seldom enough to cost nothing.
      if (first / chunk_rows_ % 8 == 7 || first + chunk_rows_ >= rows_.n_samples()) {
        sums.cells() += partial_.cells().cast<double>() * (unscale / scale_);
        partial_.clear();
      }
    }
    if (rows_.is_sparse()) sums.cells().noalias() -= rest_ * (total * (unscale / scale_));
  }

 private:
  static Index rows_per_chunk(const Rows& rows) {
    const Index fitting = rows.is_sparse() ? 2048 : kChunkCells / rows.n_features();
    return std::min(rows.n_samples(), std::max<Index>(fitting, 48));
  }

  void load(const Rows& chunk) {
    if (chunk.is_sparse()) return sparse_.read(chunk);
    parallel_for(ceil_div(chunk.n_samples(), 16), n_threads_, [&](Index task, int) {
      for (Index row = 16 * task; row < std::min(chunk.n_samples(), 16 * (task + 1)); ++row) {
        chunk.read(row, origin_.data(), scale_, dense_.row(row));
      }
    });
  }

  void multiply(const Rows& chunk, const Matrix<float>& right, const Matrix<float>& offsets,
                Matrix<float>& out) const {
    if (chunk.is_sparse()) return by_strips(simd::ops().multiply_sparse, right, offsets, out);
    out.clear();
    add_product(dense_.cells().topRows(chunk.n_samples()), right, out, n_threads_);
  }

  void add_transposed(const Rows& chunk, const Matrix<float>& right, Matrix<float>& out) const {
    if (chunk.is_sparse())
      return by_strips(simd::ops().multiply_sparse_transposed, right, out, out);
    add_product(dense_.cells().topRows(chunk.n_samples()).transpose(), right, out, n_threads_);
  }

  // A strip of columns stays in a core's own cache. Threads keep to strips that lie apart.
  void by_strips(void (*multiply)(const simd::SparseProduct&), const Matrix<float>& right,
                 const Matrix<float>& offsets, Matrix<float>& out) const {
    constexpr Index kStrip = 2 * Matrix<float>::kLine;
    const Index width = out.padded_columns();
    const Index share = round_up(ceil_div(width, n_workers(n_threads_)), kStrip);
    parallel_for(ceil_div(width, share), n_threads_, [&](Index task, int) {
      for (Index at = task * share; at < std::min(width, (task + 1) * share); at += kStrip) {
        simd::SparseProduct strip = sparse_.times(right, out);
        strip.right += at;
        strip.out += at;
        strip.first_terms = offsets.row(0) + at;
        strip.n_columns = std::min(kStrip, width - at);
        multiply(strip);
      }
    });
  }

  const Rows& rows_;
  int n_threads_;
  std::vector<double> origin_;
  double scale_;
  SparseBlock sparse_;
  Index chunk_rows_;
  Matrix<float> dense_;
  Matrix<float> factors_;
  Matrix<float> partial_;
  Eigen::VectorXd rest_;  // What is left of the mean in rows that were read.
};

}  // namespace

Matrix<double> extended_sketch(const Matrix<double>& earlier, const Rows& batch,
                               const Profile& profile, Index rank, int n_threads) {
  rank = std::min({rank, earlier.n_rows() + batch.n_samples(), batch.n_features()});
  Batch centred(batch, profile, rank, n_threads);
  // Starting from the earlier directions keeps them; a random start would lose some every batch.
  Matrix<double> sums(batch.n_features(), rank);
  for (Index row = 0; row < earlier.n_rows(); ++row) {
    sums.cells().col(row % rank) += earlier.cells().row(row).transpose();
  }
  centred.add(nullptr, sums, nullptr);
  Matrix<double> axes(batch.n_features(), rank);
  for (int pass = 1, n_passes = kMinPasses;; ++pass) {
    orthonormalise(sums, axes, n_threads);
    const Matrix<double> coordinates = product(earlier.cells(), axes, n_threads);
    sums.clear();
    add_product(earlier.cells().transpose(), coordinates, sums, n_threads);
    Matrix<double> squares = column_products(coordinates, n_threads);
    centred.add(&axes, sums, pass == n_passes ? &squares : nullptr);
    if (pass == 1) n_passes = passes_needed(axes, sums);
    if (pass == n_passes) return product(sums.cells(), whitening(squares, kSingleRidge), n_threads);
  }
}

Matrix<double> sketch_axes(const Matrix<double>& sketch, const Matrix<double>& vectors,
                           Index n_real, int n_threads) {
  const Matrix<double> rough = product(sketch.cells(), vectors, n_threads);
  Noise().fill(rough.cells().rightCols(rough.n_columns() - n_real), 1);
  Matrix<double> axes(rough.n_rows(), rough.n_columns());
  orthonormalise(rough, axes, n_threads);
  return axes;
}

}  // namespace arpal
