// Sequential minimal optimisation for one binary SVM, from any starting point.
//
// With signed coefficients c_i = y_i alpha_i, it solves
//
//     maximise y'c - c'Kc / 2   subject to   sum of c = 0,   0 <= y_i c_i <= cost_i.
//
// The gradient is g = y - Kc. It stops when no coefficient that may rise has a gradient more than
// `tolerance` above that of one that may fall, which is LIBSVM's rule. Pairs are picked by second
// order information (Fan, Chen and Lin 2005).
#pragma once

#include <functional>
#include <span>
#include <vector>

#include "buffer.hpp"
#include "simd/ops.hpp"

namespace arpal {

struct DualProblem {
  /// y_i * cost_i. A row with bound 0 takes no part.
  std::span<const double> bounds;
  std::span<const float> diagonal;
  /// Writes column i of K.
  std::function<void(Index, float*)> read_column;
  double tolerance = 1e-3;
  Index max_iterations = 0;
  Index cache_bytes = 0;
  /// Optional: hears of a column that will be read soon.
  std::function<void(Index)> expect_column{};
  /// Optional: writes several columns for little more than the cost of one. The solver then reads
  /// ahead the columns that it is likely to need, which changes no result.
  std::function<void(std::span<const Index>, float* const*)> read_columns{};
};

struct DualSolution {
  double bias = 0;
  double squared_norm = 0;  ///< c'Kc
  Index n_iterations = 0;
  bool converged = true;
};

/// Recently used columns, dropped oldest first.
class ColumnCache {
 public:
  void reset(Index n_columns, Index column_size, Index budget_bytes);

  /// The two columns returned last stay valid. Columns are padded with zeros for SIMD.
  template <class Fill>
  const float* get(Index column, const Fill& fill) {
    if (place_of_[column] < 0) fill(claim(column));
    last_place_ = place_of_[column];
    return memory_.data() + (last_place_ * stride_);
  }

  [[nodiscard]] bool has(Index column) const { return place_of_[column] >= 0; }
  [[nodiscard]] Index capacity() const { return std::ssize(column_at_); }
  [[nodiscard]] Index bytes() const { return memory_.bytes(); }

  /// Makes room for a column that it lacks; the caller fills it.
  float* claim(Index column);

 private:
  Buffer<float> memory_;
  std::vector<Index> place_of_;
  std::vector<Index> column_at_;
  Index column_size_ = 0;
  Index stride_ = 0;
  Index next_place_ = 0;
  Index last_place_ = -1;
};

/// Scratch memory for one thread. The result is a pure function of the problem and the start.
class DualSolver {
 public:
  /// `coef` is the start, made feasible first if need be, and receives the solution.
  DualSolution solve(const DualProblem& problem, std::span<double> coef);

  [[nodiscard]] Index bytes() const { return columns_.bytes() + active_columns_.bytes(); }

 private:
  struct Extremes {
    double rise;  // The largest gradient among coefficients that may rise.
    double fall;  // The smallest among those that may fall.
  };

  void make_feasible();
  void update_gradient();
  [[nodiscard]] Extremes extremes() const;
  void choose_active(Extremes extremes, bool shrink);
  Index optimise_active(double centre, double tolerance, Index max_steps);
  [[nodiscard]] DualSolution summarise(Extremes extremes) const;

  [[nodiscard]] double upper(Index i) const { return std::max(problem_->bounds[i], 0.0); }
  [[nodiscard]] double lower(Index i) const { return std::min(problem_->bounds[i], 0.0); }
  const float* column(Index i);
  const float* active_column(Index position, const simd::Working& working);
  [[nodiscard]] Index batch_size() const;
  void read_batch(std::span<const Index> batch);
  void read_changed(Index first);
  void read_violators(Index position, const simd::Working& working);

  const DualProblem* problem_ = nullptr;
  std::span<double> coef_;
  std::vector<double> gradient_;
  std::vector<double> coef_in_gradient_;
  std::vector<Index> active_;
  Buffer<float> working_;
  ColumnCache columns_;
  ColumnCache active_columns_;
};

}  // namespace arpal
