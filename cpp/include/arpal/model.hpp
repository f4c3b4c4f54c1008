// A fitted one-vs-one SVM.
//
// Sign convention, everywhere: the machine of classes (a, b), a before b, has the value
// f(x) = sum of coef * k(support vector, x) + bias, and f > 0 votes for a.
// Machines are ordered (0, 1), (0, 2), ..., (1, 2), ..., as in LIBSVM.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "arpal/kernel.hpp"

namespace arpal {

/// There is one machine per pair of classes, so their number bounds time and memory.
inline constexpr int kMaxClasses = 1000;

class Basis;

/// A model's coefficients in LIBSVM's layout, with support vectors grouped by class.
struct Dual {
  std::vector<int> classes;      ///< The host's code for each class.
  std::vector<Index> n_support;  ///< Per class.
  /// (n_classes - 1) x support vectors, row-major. Row r of a vector of class c belongs to its
  /// machine against class r if r < c, and against class r + 1 otherwise.
  std::vector<double> coef;
  std::vector<double> bias;  ///< Per machine, relative to the space's origin.
};

/// Immutable and cheap to copy. Models of an IncrementalSvm share its rows, so they must not be
/// used while it is being updated on another thread.
class Model {
 public:
  struct Term {
    Index slot;  ///< A row of the basis.
    double coef;
  };
  struct Machine {
    std::vector<Term> terms;
    double bias = 0;
  };

  /// Copies the support vectors.
  Model(const Space& space, const Rows& support_vectors, const Dual& dual);
  /// Each machine lists its terms by ascending slot within either class.
  Model(std::shared_ptr<const Basis> basis, std::vector<int> classes,
        std::vector<Machine> machines);

  [[nodiscard]] const Space& space() const;
  [[nodiscard]] const std::shared_ptr<const Basis>& basis() const { return parts_->basis; }
  [[nodiscard]] const std::vector<int>& classes() const { return parts_->classes; }
  [[nodiscard]] int n_classes() const { return static_cast<int>(classes().size()); }
  [[nodiscard]] const std::vector<Machine>& machines() const { return parts_->machines; }
  /// Slots of the support vectors, grouped by class, and the size of each group.
  [[nodiscard]] const std::vector<Index>& support() const { return parts_->support; }
  [[nodiscard]] const std::vector<Index>& n_support() const { return parts_->n_support; }

  /// The row number that each support vector had in the matrix it was taken from.
  [[nodiscard]] std::vector<Index> support_ids() const;
  [[nodiscard]] Dual dual() const;
  /// The same model with its classes listed as in `classes`. Tied votes go to the first.
  [[nodiscard]] Model reordered(const std::vector<int>& classes) const;

 private:
  struct Parts {
    std::shared_ptr<const Basis> basis;
    std::vector<int> classes;
    std::vector<Machine> machines;
    std::vector<Index> support;
    std::vector<Index> n_support;
  };
  std::shared_ptr<const Parts> parts_;
};

/// The position of machine (a, b), a < b.
constexpr Index machine_index(Index a, Index b, Index n_classes) {
  return (a * (2 * n_classes - a - 1) / 2) + (b - a - 1);
}

/// Calls visit(a, b, machine position) for each pair of classes, in order.
template <class Visit>
void for_each_pair(int n_classes, const Visit& visit) {
  Index machine = 0;
  for (int a = 0; a < n_classes; ++a) {
    for (int b = a + 1; b < n_classes; ++b) visit(a, b, machine++);
  }
}

}  // namespace arpal
