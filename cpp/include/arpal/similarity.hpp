// Model similarity: Eq. 1 and 2 of Huang, Pao and Lee, "Big Active Learning".
//
// <a, b> is the sum over pairs of classes of c_a' K(SV_a, SV_b) c_b. Classes are matched by their
// codes, and a pair that one model lacks adds nothing.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "arpal/model.hpp"

namespace arpal {

/// Inner products of one model with others. Successive models of one IncrementalSvm cost only
/// their new support vectors.
class ModelProjector {
 public:
  explicit ModelProjector(const Model& reference);

  double inner_product(const Model& other, int n_threads = 0);

 private:
  void project_new_vectors(const Model& other, int n_threads);

  Model reference_;  // Without its biases.
  std::vector<int> position_of_code_;
  std::shared_ptr<const Basis> basis_;
  // Per slot of basis_: the reference's value for that row's class against each other class.
  std::vector<std::vector<float>> values_;
};

/// <a, b> / (|a| |b|); 1 between two zero models and 0 between a zero model and another.
double cosine(double inner_product, double squared_norm_a, double squared_norm_b);

/// The cosine between two models with the same kernel. Each squared norm that is known, as from
/// a solver, saves a third of the work.
double model_similarity(const Model& a, const Model& b, int n_threads = 0,
                        std::optional<double> squared_norm_a = {},
                        std::optional<double> squared_norm_b = {});

}  // namespace arpal
