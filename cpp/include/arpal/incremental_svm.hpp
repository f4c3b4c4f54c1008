// The warm-started one-vs-one SVM that follows a changing set of labels.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "arpal/model.hpp"
#include "arpal/trials.hpp"

namespace arpal {

struct SolverOptions {
  /// The largest violation of the optimality conditions that is accepted; LIBSVM's -e.
  double tolerance = 1e-3;
  /// Steps per machine and update; 0 for max(10^7, 100 * rows), as in LIBSVM.
  Index max_iterations = 0;
  /// For kernel values among labelled rows. Less costs time and changes no result.
  Index cache_bytes = Index{1} << 30;
  int n_threads = 0;
};

/// Labelled rows, as three spans of equal length.
struct Labels {
  std::span<const Index> ids;     ///< Distinct keys, usually row numbers of the pool.
  std::span<const int> classes;   ///< Codes from 0 to kMaxClasses - 1; gaps are fine.
  std::span<const double> costs;  ///< C times any class or row weight; positive.
};

/// One thread at a time may use it. Bad input changes nothing. After an interruption, call
/// update() again.
class IncrementalSvm {
 public:
  /// Everything that later updates depend on, beside the rows themselves.
  struct State {
    std::vector<Index> ids;
    std::vector<int> classes;
    std::vector<double> costs;
    std::vector<Index> support_ids;
    Dual dual;
    std::vector<double> squared_norms;  ///< Per machine.
  };

  explicit IncrementalSvm(Space space, const SolverOptions& options = {});
  IncrementalSvm(IncrementalSvm&&) noexcept;
  IncrementalSvm& operator=(IncrementalSvm&&) noexcept;
  ~IncrementalSvm();

  /// Makes `labels` the whole training set and solves again the machines that the difference
  /// disturbs. Rows that are new or changed class are copied from `pool` by id.
  void update(const Rows& pool, const Labels& labels);

  /// For hosts without a pool in memory: the ids whose rows the next update needs, in order,
  [[nodiscard]] std::vector<Index> missing(const Labels& labels) const;
  /// and the update given exactly those rows.
  void update_with(const Rows& missing_rows, const Labels& labels);

  /// Runs each trial from the current solution, which stays as it is. It holds the kernel values
  /// between candidates, probes and labelled rows, so pass hundreds of rows at a time.
  [[nodiscard]] TrialResults try_labels(const Rows& candidates, std::span<const Trial> trials,
                                        const Rows& probes);

  /// Its classes are the codes in use, ascending.
  [[nodiscard]] Model model() const;
  /// <model, model>, known from the solution at no cost.
  [[nodiscard]] double squared_norm() const;
  /// False if some machine ran out of iterations.
  [[nodiscard]] bool converged() const;
  /// The steps of each machine's last solve, summed.
  [[nodiscard]] Index n_iterations() const;
  [[nodiscard]] Index bytes() const;
  /// Replaces SolverOptions::cache_bytes, from the next update on.
  void set_cache_bytes(Index cache_bytes);

  [[nodiscard]] State state() const;
  /// Continues exactly from `state`, on a new object. `rows` are those of state.ids, in order.
  void restore(const Rows& rows, const State& state);

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace arpal
