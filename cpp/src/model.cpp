#include "arpal/model.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "basis.hpp"
#include "dual.hpp"
#include "require.hpp"

namespace arpal {
namespace {

// Alternates the two classes so that the running sum stays near zero, where floats are finest.
// The result depends only on the order within each class, which saving a model preserves.
void balance(std::vector<Model::Term>& terms, std::vector<Model::Term> (&sides)[2]) {
  sides[0].clear();
  sides[1].clear();
  for (const Model::Term& term : terms) sides[term.coef > 0 ? 0 : 1].push_back(term);
  std::size_t taken[2] = {0, 0};
  double sum = 0;
  for (Model::Term& term : terms) {
    const bool positive = taken[1] == sides[1].size() || (sum <= 0 && taken[0] < sides[0].size());
    const int side = positive ? 0 : 1;
    term = sides[side][taken[side]++];
    sum += term.coef;
  }
}

std::shared_ptr<const Basis> basis_of(const Space& space, const Rows& rows) {
  std::vector<Index> ids(rows.n_samples());
  for (Index row = 0; row < rows.n_samples(); ++row) ids[row] = rows.id(row);
  auto basis = std::make_shared<Basis>(space);
  basis->append(rows, ids);
  return basis;
}

}  // namespace

std::vector<Model::Machine> machines_of(const Dual& dual, Index n_vectors) {
  const Index n_classes = std::ssize(dual.classes);
  require(n_classes <= kMaxClasses, "the model has ", n_classes, " classes; the limit is ",
          kMaxClasses);
  require(std::ssize(dual.n_support) == n_classes, "the model needs a count for each class");
  std::vector<Index> starts{0};
  for (const Index count : dual.n_support) {
    require(0 <= count && count <= n_vectors, "the model has an impossible support vector count");
    starts.push_back(starts.back() + count);
  }
  require(starts.back() == n_vectors && std::ssize(dual.coef) == (n_classes - 1) * n_vectors &&
              std::ssize(dual.bias) == n_classes * (n_classes - 1) / 2,
          "the model's coefficients do not match its support vectors and classes");
  std::vector<Model::Machine> machines(dual.bias.size());
  for_each_pair(static_cast<int>(n_classes), [&](int a, int b, Index index) {
    const auto add = [&](int own, int coef_row, double sign) {
      for (Index slot = starts[own]; slot < starts[own + 1]; ++slot) {
        const double coef = dual.coef[(coef_row * n_vectors) + slot];
        require(std::isfinite(coef) && coef * sign >= 0, "support vector ", slot,
                " has a coefficient that is not finite or has the wrong sign");
        if (coef != 0) machines[index].terms.push_back({slot, coef});
      }
    };
    add(a, b - 1, 1);
    add(b, a, -1);
    machines[index].bias = dual.bias[index];
    require(std::isfinite(dual.bias[index]), "the model has a bias that is not finite");
  });
  return machines;
}

Model::Model(const Space& space, const Rows& support_vectors, const Dual& dual)
    : Model(basis_of(space, support_vectors), dual.classes,
            machines_of(dual, support_vectors.n_samples())) {}

Model::Model(std::shared_ptr<const Basis> basis, std::vector<int> classes,
             std::vector<Machine> machines) {
  for (const int code : classes) {
    require(0 <= code && code < kMaxClasses, "class code ", code, " is out of range");
  }
  Parts parts{std::move(basis), std::move(classes), std::move(machines), {}, {}};
  std::vector<int> class_of(parts.basis->size(), -1);
  std::vector<Term> sides[2];
  for_each_pair(static_cast<int>(parts.classes.size()), [&](int a, int b, Index index) {
    std::vector<Term>& terms = parts.machines[index].terms;
    for (const Term& term : terms) class_of[term.slot] = term.coef > 0 ? a : b;
    balance(terms, sides);
  });
  std::vector<std::vector<Index>> groups(parts.classes.size());
  for (Index slot = 0; slot < std::ssize(class_of); ++slot) {
    if (class_of[slot] >= 0) groups[class_of[slot]].push_back(slot);
  }
  for (const std::vector<Index>& group : groups) {
    parts.support.insert(parts.support.end(), group.begin(), group.end());
    parts.n_support.push_back(std::ssize(group));
  }
  parts_ = std::make_shared<const Parts>(std::move(parts));
}

const Space& Model::space() const { return basis()->space(); }

std::vector<Index> Model::support_ids() const {
  std::vector<Index> ids = support();
  for (Index& id : ids) id = basis()->id(id);
  return ids;
}

Dual Model::dual() const {
  const Index n_vectors = std::ssize(support());
  std::vector<Index> position(basis()->size());
  for (Index i = 0; i < n_vectors; ++i) position[support()[i]] = i;
  Dual result{classes(), n_support(), std::vector<double>((n_classes() - 1) * n_vectors), {}};
  for_each_pair(n_classes(), [&](int a, int b, Index index) {
    for (const Term& term : machines()[index].terms) {
      result.coef[((term.coef > 0 ? b - 1 : a) * n_vectors) + position[term.slot]] = term.coef;
    }
    result.bias.push_back(machines()[index].bias);
  });
  return result;
}

Model Model::reordered(const std::vector<int>& new_classes) const {
  require(std::ranges::is_permutation(new_classes, classes()), "not the model's classes");
  if (new_classes == classes()) return *this;
  std::vector<Index> old_position(new_classes.size());
  std::ranges::transform(new_classes, old_position.begin(), [&](int code) {
    return std::ranges::find(classes(), code) - classes().begin();
  });
  std::vector<Machine> new_machines;
  for_each_pair(n_classes(), [&](int a, int b, Index) {
    const auto [low, high] = std::minmax(old_position[a], old_position[b]);
    Machine& machine = new_machines.emplace_back(machines()[machine_index(low, high, n_classes())]);
    if (old_position[a] < old_position[b]) return;
    machine.bias = -machine.bias;
    for (Term& term : machine.terms) term.coef = -term.coef;
  });
  return {basis(), new_classes, std::move(new_machines)};
}

}  // namespace arpal
