#include "symmetric_eigen.hpp"

#include <cmath>
#include <random>
#include <utility>
#include <vector>

namespace arpal {
namespace {

using Eigen::VectorXd;

// The rounding of a matrix scaled to entries of at most 1.
constexpr double kTiny = 0x1p-52;

// LU with row exchanges of a tridiagonal matrix minus a shift, for inverse iteration.
class ShiftedTridiagonal {
 public:
  ShiftedTridiagonal(const VectorXd& diagonal, const VectorXd& off_diagonal, double shift)
      : rows_(diagonal.size()) {
    const Index size = diagonal.size();
    const auto off = [&](Index i) { return i < size - 1 ? off_diagonal[i] : 0; };
    Row current{diagonal[0] - shift, off(0), 0};
    for (Index i = 0; i < size; ++i) {
      Row below = i < size - 1 ? Row{off(i), diagonal[i + 1] - shift, off(i + 1)} : Row{};
      const bool exchanged = std::abs(below.pivot) > std::abs(current.pivot);
      if (exchanged) std::swap(current, below);
      if (std::abs(current.pivot) < kTiny) current.pivot = std::copysign(kTiny, current.pivot);
      current.factor = below.pivot / current.pivot;
      current.exchanged = exchanged;
      rows_[i] = current;
      current = {below.next - (current.factor * current.next),
                 below.after_next - (current.factor * current.after_next), 0};
    }
  }

  void solve(Eigen::Ref<VectorXd> x) const {
    const Index size = x.size();
    for (Index i = 0; i + 1 < size; ++i) {
      if (rows_[i].exchanged) std::swap(x[i], x[i + 1]);
      x[i + 1] -= rows_[i].factor * x[i];
    }
    double next = 0;
    double after_next = 0;
    for (Index i = size - 1; i >= 0; --i) {
      const Row& row = rows_[i];
      x[i] = (x[i] - (row.next * next) - (row.after_next * after_next)) / row.pivot;
      after_next = std::exchange(next, x[i]);
    }
  }

 private:
  struct Row {
    double pivot = 0;
    double next = 0;
    double after_next = 0;
    double factor = 0;
    bool exchanged = false;
  };
  std::vector<Row> rows_;
};

}  // namespace

// From the last row up, so that what is left always starts a cache line.
void SymmetricEigen::reduce() {
  const Index size = reflectors_.n_columns();
  const auto cells = reflectors_.cells();
  for (Index i = 0; i < size; ++i) {
    for (Index j = i - (i % simd::kLineDoubles); j < i; ++j) reflectors_.row(j)[i] = cells(i, j);
  }
  diagonal_.resize(size);
  off_diagonal_.resize(size - 1);
  Matrix<double> work(4, size);
  auto v = work.cells().row(0);
  auto w = work.cells().row(1);
  auto u = work.cells().row(2);
  auto products = work.cells().row(3);
  for (Index m = size - 1; m >= 0; --m) {
    if (m % 16 == 15) checkpoint();
    diagonal_[m] = cells(m, m) - (2 * v[m] * w[m]);
    if (m == 0) break;
    u.head(m) = cells.row(m).head(m) - (v[m] * w.head(m)) - (w[m] * v.head(m));
    u[m] = v[m] = w[m] = 0;
    const double norm = u.head(m).norm();
    off_diagonal_[m - 1] = norm > kTiny * kTiny ? -std::copysign(norm, u[m - 1]) : 0;
    u[m - 1] -= off_diagonal_[m - 1];
    u.head(m) *= norm > kTiny * kTiny ? 1 / std::sqrt(norm * std::abs(u[m - 1])) : 0;
    simd::ops().reflect({reflectors_.row(0), reflectors_.stride(), m, v.data(), w.data(), u.data(),
                         products.data()});
    v.head(m) = u.head(m);
    w.head(m) = products.head(m) - (u.head(m).dot(products.head(m)) / 2 * u.head(m));
    std::fill(std::copy_n(u.data(), m, reflectors_.row(m)), reflectors_.row(m) + size, 0);
  }
  reflectors_.cells().row(0).setZero();
}

// The next few values side by side. As many lie below x as T - x has negative pivots.
void SymmetricEigen::bisect() {
  using Lanes = Eigen::Array<double, 8, 1>;
  const Index size = diagonal_.size();
  const auto n_below = static_cast<double>(size - std::ssize(values_));
  const Lanes wanted = Lanes::LinSpaced(n_below, n_below - (Lanes::SizeAtCompileTime - 1)).max(1.0);
  Lanes low = Lanes::Zero();
  Lanes high = Lanes::Constant(values_.empty() ? 2 * diagonal_.sum() : values_.back());
  for (int step = 0; step < 100 && (high - low > kTiny * high).any(); ++step) {
    const Lanes middle = (low + high) / 2;
    Lanes pivots = Lanes::Ones();
    Lanes count = Lanes::Zero();
    for (Index i = 0; i < size; ++i) {
      // Never zero, so that a zero pivot gives an infinite one, which the next row survives.
      const double square =
          i == 0 ? 0 : std::max(off_diagonal_[i - 1] * off_diagonal_[i - 1], 1e-200);
      pivots = diagonal_[i] - middle - (square / pivots);
#pragma GCC unroll 1
      for (Index lane = 0; lane < count.size(); ++lane) count[lane] += pivots[lane] < 0 ? 1.0 : 0.0;
    }
    high = (count >= wanted).select(middle, high);
    low = (count >= wanted).select(low, middle);
  }
  values_.insert(values_.end(), low.begin(), low.end());
}

double SymmetricEigen::value(Index rank) {
  for (; std::ssize(values_) <= rank; checkpoint()) bisect();
  return values_[rank] * scale_;
}

Eigen::MatrixXd SymmetricEigen::tridiagonal_vectors(Index count) {
  while (std::ssize(values_) < count) bisect();
  Eigen::MatrixXd result(diagonal_.size(), count);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): results must repeat.
  for (Index k = 0, cluster = 0; k < count; ++k) {
    checkpoint();
    // Vectors of distant values come out orthogonal by themselves; close ones must be made so.
    while (values_[cluster] - values_[k] > 1e-4 * std::abs(values_[0])) ++cluster;
    const auto earlier = result.middleCols(cluster, k - cluster);
    // Off the value by more than its rounding, so that no direction of a repeated value dominates.
    const ShiftedTridiagonal shifted(diagonal_, off_diagonal_,
                                     values_[k] + (16 * kTiny * (1 + std::abs(values_[0]))));
    auto vector = result.col(k);
    for (double& cell : vector) cell = (static_cast<double>(random()) * 0x1p-30) - 1;
    for (int step = 0; step < 3; ++step) {
      shifted.solve(vector);
      vector.stableNormalize();
      for (int pass = 0; pass < (step == 2 ? 2 : 1); ++pass) {
        vector -= earlier * (earlier.transpose() * vector).eval();
        vector.normalize();
      }
    }
  }
  return result;
}

// A block U of reflections, first row first, takes Y to Y - U'T, where (I + lower(UU')) T = UY.
Matrix<double> SymmetricEigen::vectors(Index count, int n_threads) {
  constexpr Index kBlock = 24;
  const Index size = diagonal_.size();
  Matrix<double> result(tridiagonal_vectors(count));
  for (Index first = 0; first < size; first += kBlock) {
    const Index end = std::min(size, first + kBlock);
    const auto block = reflectors_.cells().block(first, 0, end - first, end);
    const Matrix<double> overlaps = column_products(Matrix<double>(block.transpose()), 1);
    const Matrix<double> terms = product(block, result, 1);
    for (Index k = 0; k < terms.n_rows(); ++k) {
      terms.cells().row(k) *= -1;
      for (Index j = 0; j < k; ++j)
        terms.cells().row(k) -= overlaps.row(k)[j] * terms.cells().row(j);
    }
    add_product(block.transpose(), terms, result, n_threads);
  }
  return result;
}

}  // namespace arpal
