#include "arpal/incremental_svm.hpp"

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "dual.hpp"
#include "labels.hpp"
#include "pair_machine.hpp"
#include "trial_refits.hpp"

namespace arpal {

// A removed label keeps its slot with cost 0, and a corrected one moves to a new slot. The solver
// never picks such rows, so results equal those of a copy restored without them.
class IncrementalSvm::Impl {
 public:
  Impl(Space space, const SolverOptions& options)
      : options_(options),
        basis_(std::make_shared<Basis>(std::move(space))),
        gram_(*basis_),
        solvers_(n_workers(options.n_threads)) {
    require(options.tolerance > 0, "the tolerance must be positive");
  }

  struct Change {
    std::vector<double> costs;  // Of the slots that exist.
    std::vector<Index> added;   // Positions in the labels.
    std::vector<Index> added_ids;
  };

  [[nodiscard]] Change compare(const Labels& labels) const {
    check_labels(std::ssize(labels.ids), labels.classes, labels.costs);
    Change change{std::vector<double>(costs_.size()), {}, {}};
    std::unordered_set<Index> seen;
    for (Index i = 0, slot = 0; i < std::ssize(labels.ids); ++i, ++slot) {
      const Index id = labels.ids[i];
      // Labels mostly come in the order of their slots, which saves the lookup.
      if (slot >= basis_->size() || basis_->id(slot) != id || costs_[slot] == 0) {
        const auto found = slot_of_id_.find(id);
        slot = found == slot_of_id_.end() ? basis_->size() : found->second;
      }
      if (slot < basis_->size() && costs_[slot] > 0 && gram_.code(slot) == labels.classes[i]) {
        require(change.costs[slot] == 0, "id ", id, " is labelled twice");
        change.costs[slot] = labels.costs[i];
      } else {
        require(seen.insert(id).second, "id ", id, " is labelled twice");
        change.added.push_back(i);
        change.added_ids.push_back(id);
      }
    }
    for (const Index id : change.added_ids) {
      const auto old = slot_of_id_.find(id);
      require(old == slot_of_id_.end() || change.costs[old->second] == 0, "id ", id,
              " is labelled twice");
    }
    return change;
  }

  void apply(Change change, const Rows& rows, const Labels& labels) {
    require(rows.n_samples() == std::ssize(change.added), "need ", change.added.size(),
            " new rows, got ", rows.n_samples());
    basis_->append(rows, change.added_ids);
    std::vector<bool> is_changed(kMaxClasses);
    for (Index slot = 0; slot < std::ssize(costs_); ++slot) {
      if (change.costs[slot] != costs_[slot]) is_changed[gram_.code(slot)] = true;
    }
    costs_ = std::move(change.costs);
    for (const Index i : change.added) {
      slot_of_id_[labels.ids[i]] = std::ssize(costs_);
      costs_.push_back(labels.costs[i]);
      gram_.add(labels.classes[i]);
    }

    std::vector<bool> is_used(gram_.n_codes());
    for (const int code : labels.classes) is_used[code] = true;
    classes_.clear();
    for (int b = 0; b < gram_.n_codes(); ++b) {
      if (is_used[b]) classes_.push_back(b);
      for (int a = 0; a < b; ++a) {
        if (place(a, b) == std::ssize(machines_)) machines_.push_back({{a, b}});
        PairMachine& machine = machines_[place(a, b)];
        if (!is_used[a] || !is_used[b]) machine = {{a, b}};
        machine.stale = machine.stale || is_changed[a] || is_changed[b];
      }
    }
  }

  void solve() {
    std::vector<PairMachine*> due;
    for (const Index index : places_in_use()) {
      if (!machines_[index].is_current(gram_)) due.push_back(&machines_[index]);
    }
    if (due.empty()) return;
    gram_.refresh(options_.cache_bytes * 7 / 8, options_.n_threads);
    parallel_for(std::ssize(due), options_.n_threads, [&](Index index, int worker) {
      due[index]->solve(gram_, costs_, options_, solvers_[worker]);
    });
  }

  TrialResults try_labels(const Rows& candidates, std::span<const Trial> trials,
                          const Rows& probes) {
    solve();
    gram_.refresh(options_.cache_bytes * 7 / 8, options_.n_threads);
    const auto machine = [this](int a, int b) -> const PairMachine& {
      require(a != b && std::ranges::binary_search(classes_, a) &&
                  std::ranges::binary_search(classes_, b),
              "a trial needs two different classes that have labelled rows");
      return machines_[place(a, b)];
    };
    return run_trials({*basis_, gram_, costs_, options_, machine}, candidates, trials, probes);
  }

  [[nodiscard]] Model model() const {
    std::vector<Model::Machine> machines;
    for (const Index index : places_in_use()) machines.push_back(machines_[index].terms(gram_));
    return {basis_, classes_, std::move(machines)};
  }

  [[nodiscard]] std::vector<DualSolution> solutions() const {
    std::vector<DualSolution> result;
    for (const Index index : places_in_use()) result.push_back(machines_[index].solution);
    return result;
  }

  [[nodiscard]] State state() const {
    const Model current = model();
    State state{{}, {}, {}, current.support_ids(), current.dual(), {}};
    for (Index slot = 0; slot < basis_->size(); ++slot) {
      if (costs_[slot] == 0) continue;
      state.ids.push_back(basis_->id(slot));
      state.classes.push_back(gram_.code(slot));
      state.costs.push_back(costs_[slot]);
    }
    for (const DualSolution& solution : solutions()) {
      state.squared_norms.push_back(solution.squared_norm);
    }
    return state;
  }

  void restore(const Rows& rows, const State& state) {
    require(basis_->size() == 0, "restore needs a new solver");
    const Labels labels{state.ids, state.classes, state.costs};
    const auto saved = machines_of(state.dual, std::ssize(state.support_ids));
    apply(compare(labels), rows, labels);
    require(state.dual.classes == classes_ && state.squared_norms.size() == saved.size(),
            "the saved model does not match the saved labels");
    std::size_t index = 0;
    for (const Index at : places_in_use()) {
      PairMachine& machine = machines_[at];
      for (const int side : {0, 1})
        machine.coef[side].resize(gram_.members(machine.codes[side]).size());
      for (const Model::Term term : saved[index].terms) {
        const int side = term.coef > 0 ? 0 : 1;
        const auto found = slot_of_id_.find(state.support_ids[term.slot]);
        require(found != slot_of_id_.end() && gram_.code(found->second) == machine.codes[side],
                "the saved model does not match the saved labels");
        machine.coef[side][gram_.position(found->second)] = term.coef;
      }
      machine.solution = {saved[index].bias, state.squared_norms[index]};
      machine.stale = false;
      ++index;
    }
  }

  void set_cache_bytes(Index cache_bytes) { options_.cache_bytes = cache_bytes; }

  [[nodiscard]] Index bytes() const {
    // Each label has a coefficient per other class, and about 100 bytes of bookkeeping.
    Index total =
        basis_->bytes() + gram_.bytes() + (basis_->size() * (100 + (8 * gram_.n_codes())));
    for (const DualSolver& solver : solvers_) total += solver.bytes();
    return total;
  }

 private:
  // Ordered so that a new class only appends machines.
  static Index place(Index a, Index b) { return (b * (b - 1) / 2) + a; }

  [[nodiscard]] std::vector<Index> places_in_use() const {
    std::vector<Index> places;
    for_each_pair(static_cast<int>(classes_.size()),
                  [&](int a, int b, Index) { places.push_back(place(classes_[a], classes_[b])); });
    return places;
  }

  SolverOptions options_;
  std::shared_ptr<Basis> basis_;
  Gram gram_;
  std::vector<DualSolver> solvers_;
  std::vector<double> costs_;
  std::unordered_map<Index, Index> slot_of_id_;
  std::vector<int> classes_;
  std::vector<PairMachine> machines_;
};

IncrementalSvm::IncrementalSvm(Space space, const SolverOptions& options)
    : impl_(std::make_unique<Impl>(std::move(space), options)) {}
IncrementalSvm::IncrementalSvm(IncrementalSvm&&) noexcept = default;
IncrementalSvm& IncrementalSvm::operator=(IncrementalSvm&&) noexcept = default;
IncrementalSvm::~IncrementalSvm() = default;

void IncrementalSvm::update(const Rows& pool, const Labels& labels) {
  update_with(pool.select(missing(labels)), labels);
}

std::vector<Index> IncrementalSvm::missing(const Labels& labels) const {
  return impl_->compare(labels).added_ids;
}

void IncrementalSvm::update_with(const Rows& missing_rows, const Labels& labels) {
  impl_->apply(impl_->compare(labels), missing_rows, labels);
  impl_->solve();
}

TrialResults IncrementalSvm::try_labels(const Rows& candidates, std::span<const Trial> trials,
                                        const Rows& probes) {
  return impl_->try_labels(candidates, trials, probes);
}

Model IncrementalSvm::model() const { return impl_->model(); }

double IncrementalSvm::squared_norm() const {
  double sum = 0;
  for (const DualSolution& solution : impl_->solutions()) sum += solution.squared_norm;
  return sum;
}

bool IncrementalSvm::converged() const {
  return std::ranges::all_of(impl_->solutions(), &DualSolution::converged);
}

Index IncrementalSvm::n_iterations() const {
  Index sum = 0;
  for (const DualSolution& solution : impl_->solutions()) sum += solution.n_iterations;
  return sum;
}

Index IncrementalSvm::bytes() const { return impl_->bytes(); }

void IncrementalSvm::set_cache_bytes(Index cache_bytes) { impl_->set_cache_bytes(cache_bytes); }

IncrementalSvm::State IncrementalSvm::state() const { return impl_->state(); }

void IncrementalSvm::restore(const Rows& rows, const State& state) { impl_->restore(rows, state); }

}  // namespace arpal
