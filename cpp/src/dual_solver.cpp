#include "dual_solver.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "arpal/top_q.hpp"
#include "parallel.hpp"

namespace arpal {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Rounding leaves crumbs that would keep a row a support vector, or off its bound.
double snapped(double coef, double bound) {
  const double crumb = 1e-14 * std::abs(bound);
  return std::abs(coef - bound) <= crumb ? bound : coef;
}

}  // namespace

void ColumnCache::reset(Index n_columns, Index column_size, Index budget_bytes) {
  column_size_ = column_size;
  stride_ = round_up(std::max<Index>(column_size, 1), simd::kMaxLanes);
  const Index capacity = std::max<Index>(2, std::min(n_columns, budget_bytes / (4 * stride_)));
  // Ask for room to grow, since the next problem is usually a little larger.
  if (4 * capacity * stride_ > memory_.bytes()) {
    memory_.reserve(
        std::max(capacity * stride_, std::min(2 * capacity * stride_, budget_bytes / 4)));
  }
  place_of_.assign(n_columns, -1);
  column_at_.assign(capacity, -1);
  next_place_ = 0;
  last_place_ = -1;
}

float* ColumnCache::claim(Index column) {
  const Index place = next_place_ == last_place_ ? (next_place_ + 1) % capacity() : next_place_;
  next_place_ = (place + 1) % capacity();
  if (column_at_[place] >= 0) place_of_[column_at_[place]] = -1;
  column_at_[place] = column;
  place_of_[column] = place;
  float* values = memory_.data() + (place * stride_);
  std::fill(values + column_size_, values + stride_, 0.F);
  return values;
}

const float* DualSolver::column(Index i) {
  return columns_.get(i, [&](float* out) { problem_->read_column(i, out); });
}

// From about this many columns on, computing them takes longer than reading the rows.
Index DualSolver::batch_size() const {
  return problem_->read_columns ? std::min<Index>(24, columns_.capacity() / 4) : 0;
}

void DualSolver::read_batch(std::span<const Index> batch) {
  std::vector<float*> places;
  for (const Index i : batch) places.push_back(columns_.claim(i));
  problem_->read_columns(batch, places.data());
}

void DualSolver::read_changed(Index first) {
  std::vector<Index> batch;
  for (Index i = first; i < std::ssize(coef_) && std::ssize(batch) < batch_size(); ++i) {
    if (coef_[i] != coef_in_gradient_[i] && !columns_.has(i)) batch.push_back(i);
  }
  read_batch(batch);
}

// With the column of `position`, those of the rows most eager to rise and to fall.
void DualSolver::read_violators(Index position, const simd::Working& working) {
  std::vector<Index> batch{active_[position]};
  std::vector<float> reluctance(active_.size());
  for (const float sign : {-1.F, 1.F}) {
    const float* penalty = sign < 0 ? working.rise_penalty : working.fall_penalty;
    for (Index at = 0; at < std::ssize(active_); ++at) {
      const float value = sign * (working.gradient[at] + penalty[at]);
      reluctance[at] = value < kInfinity && !columns_.has(active_[at]) ? value : kInfinity;
    }
    for (const Index at : top_q<float>(reluctance, batch_size() / 2)) {
      if (reluctance[at] < kInfinity && std::ssize(batch) < batch_size() &&
          std::ranges::find(batch, active_[at]) == batch.end()) {
        batch.push_back(active_[at]);
      }
    }
  }
  read_batch(batch);
}

const float* DualSolver::active_column(Index position, const simd::Working& working) {
  if (batch_size() > 1 && !columns_.has(active_[position]) && !active_columns_.has(position)) {
    read_violators(position, working);
  }
  if (active_.size() == coef_.size()) return column(position);
  return active_columns_.get(position, [&](float* out) {
    const float* full = column(active_[position]);
    for (const Index i : active_) *out++ = full[i];
  });
}

// Clips to the bounds, then takes the surplus of the heavier class from its newest rows.
void DualSolver::make_feasible() {
  double surplus = 0;
  double total = 0;
  for (Index i = 0; i < std::ssize(coef_); ++i) {
    coef_[i] = std::clamp(coef_[i], lower(i), upper(i));
    surplus += coef_[i];
    total += std::abs(coef_[i]);
  }
  for (Index i = std::ssize(coef_) - 1; i >= 0 && std::abs(surplus) > 1e-13 * total; --i) {
    if (coef_[i] * surplus <= 0) continue;
    const bool all = std::abs(coef_[i]) <= std::abs(surplus) + (1e-13 * total);
    const double cut = all ? coef_[i] : surplus;
    coef_[i] -= cut;
    surplus -= cut;
  }
}

void DualSolver::update_gradient() {
  const Index size = std::ssize(coef_);
  const auto next_changed = [&](Index from) {
    return std::mismatch(coef_.begin() + from, coef_.end(), coef_in_gradient_.begin() + from)
               .first -
           coef_.begin();
  };
  for (Index i = next_changed(0), next = 0; i < size; i = next) {
    next = next_changed(i + 1);
    if (next < size && problem_->expect_column && !columns_.has(next))
      problem_->expect_column(next);
    if (size > 4096) checkpoint();
    if (batch_size() > 1 && !columns_.has(i)) read_changed(i);
    simd::ops().add_scaled(column(i), coef_in_gradient_[i] - coef_[i], size, gradient_.data());
    coef_in_gradient_[i] = coef_[i];
  }
}

DualSolver::Extremes DualSolver::extremes() const {
  Extremes result{-kInfinity, kInfinity};
  for (Index i = 0; i < std::ssize(coef_); ++i) {
    result.rise = std::max<double>(result.rise, coef_[i] < upper(i) ? gradient_[i] : -kInfinity);
    result.fall = std::min<double>(result.fall, coef_[i] > lower(i) ? gradient_[i] : kInfinity);
  }
  return result;
}

// Rows held at a bound by more than the current violation are unlikely to move.
void DualSolver::choose_active(Extremes extremes, bool shrink) {
  active_.clear();
  for (Index i = 0; shrink && i < std::ssize(coef_); ++i) {
    if ((coef_[i] < upper(i) && gradient_[i] >= extremes.fall) ||
        (coef_[i] > lower(i) && gradient_[i] <= extremes.rise)) {
      active_.push_back(i);
    }
  }
  if (!shrink) {
    active_.resize(coef_.size());
    std::iota(active_.begin(), active_.end(), 0);
  }
  active_columns_.reset(std::ssize(active_), std::ssize(active_),
                        active_.size() == coef_.size() ? 0 : problem_->cache_bytes / 4);
}

// Single precision is enough here: gradients are taken relative to `centre`, near which the ones
// that matter lie, and the caller checks the outcome in double precision.
Index DualSolver::optimise_active(double centre, double tolerance, Index max_steps) {
  const simd::Ops& ops = simd::ops();
  const Index size = round_up(std::ssize(active_), simd::kMaxLanes);
  float* gradient = working_.reserve(4 * round_up(size, 1024));
  float* diagonal = gradient + size;
  float* rise_penalty = diagonal + size;
  float* fall_penalty = rise_penalty + size;
  std::fill_n(gradient, 2 * size, 0.F);
  std::fill_n(rise_penalty, size, -kInfinity);
  std::fill_n(fall_penalty, size, kInfinity);
  const auto set_penalties = [&](Index position) {
    const Index i = active_[position];
    rise_penalty[position] = coef_[i] < upper(i) ? 0 : -kInfinity;
    fall_penalty[position] = coef_[i] > lower(i) ? 0 : kInfinity;
  };
  for (Index position = 0; position < std::ssize(active_); ++position) {
    gradient[position] = static_cast<float>(gradient_[active_[position]] - centre);
    diagonal[position] = problem_->diagonal[active_[position]];
    set_penalties(position);
  }

  const simd::Working working{gradient, diagonal, rise_penalty, fall_penalty, size};
  simd::Pick first = ops.step(working, diagonal, diagonal, 0);
  Index n_steps = 0;
  for (; n_steps < max_steps && std::isfinite(first.gradient); ++n_steps) {
    if (n_steps % 256 == 255) checkpoint();
    const float* rising = active_column(first.position, working);
    const simd::Pick second = ops.partner(working, rising, first);
    const double gap = first.gradient - gradient[second.position];
    if (!(first.gradient - second.gradient >= tolerance) || !(gap > 0)) break;

    const Index i = active_[first.position];
    const Index j = active_[second.position];
    const double curvature = static_cast<double>(diagonal[first.position]) +
                             diagonal[second.position] - (2.0 * rising[second.position]);
    const double step = std::min({curvature > 0 ? gap / curvature : double{kInfinity},
                                  upper(i) - coef_[i], coef_[j] - lower(j)});
    coef_[i] = snapped(coef_[i] + step, upper(i));
    coef_[j] = snapped(coef_[j] - step, lower(j));
    set_penalties(first.position);
    set_penalties(second.position);
    first = ops.step(working, rising, active_column(second.position, working),
                     static_cast<float>(step));
  }
  return n_steps;
}

DualSolution DualSolver::summarise(Extremes extremes) const {
  DualSolution solution;
  double free_sum = 0;
  double n_free = 0;
  for (Index i = 0; i < std::ssize(coef_); ++i) {
    if (coef_[i] == 0) continue;
    solution.squared_norm += std::abs(coef_[i]) - (coef_[i] * gradient_[i]);
    if (coef_[i] == problem_->bounds[i]) continue;
    free_sum += gradient_[i];
    ++n_free;
  }
  solution.bias = n_free > 0 ? free_sum / n_free : (extremes.rise + extremes.fall) / 2;
  return solution;
}

DualSolution DualSolver::solve(const DualProblem& problem, std::span<double> coef) {
  problem_ = &problem;
  coef_ = coef;
  const Index size = std::ssize(coef);
  make_feasible();
  columns_.reset(size, size, problem.cache_bytes * 3 / 4);
  coef_in_gradient_.assign(size, 0);
  gradient_.resize(size);
  std::ranges::transform(problem.bounds, gradient_.begin(),
                         [](double bound) { return bound > 0 ? 1 : -1; });

  const Index n_rows = size - std::ranges::count(problem.bounds, 0.0);
  const Index limit = problem.max_iterations > 0 ? problem.max_iterations
                                                 : std::max<Index>(10'000'000, 100 * n_rows);
  Index n_iterations = 0;
  for (bool stuck = false;;) {
    update_gradient();
    const Extremes now = extremes();
    const double violation = now.rise - now.fall;
    if (!(violation >= problem.tolerance) || n_iterations >= limit || stuck) {
      DualSolution solution = summarise(now);
      solution.n_iterations = n_iterations;
      solution.converged = violation < problem.tolerance;
      return solution;
    }
    // The first pass sees every row. Later ones are short, so that the shrunk set stays current.
    choose_active(now, n_iterations > 0);
    const Index max_steps =
        n_iterations > 0 ? std::max<Index>(1000, n_rows) : std::max<Index>(300, n_rows / 4);
    const Index n_steps = optimise_active(summarise(now).bias, 0.99 * problem.tolerance,
                                          std::min(max_steps, limit - n_iterations));
    n_iterations += n_steps;
    stuck = n_steps == 0;
  }
}

}  // namespace arpal
