// Scoring rows with a model, once or round after round.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "arpal/model.hpp"

namespace arpal {

/// A number per row, lowest first. With class scores f_c = min over j of f_cj and p = softmax(f):
struct Score {
  enum class Kind : std::uint8_t {
    margin,           ///< u = |max f_c|
    confidence,       ///< max p
    negated_entropy,  ///< sum of p ln p
    relevance,        ///< -f_target
    irrelevance,      ///< f_target
  };
  Kind kind = Kind::margin;
  int target = 0;  ///< A class code.
};

/// Per-row tables that a model gives.
enum class Output : std::uint8_t {
  pair_values,   ///< f of each machine.
  class_scores,  ///< f_c of each class.
  soft_votes,    ///< Votes of each class, with ties broken by summed f as in scikit-learn.
  winner,        ///< One column: the position of the first class with the most votes.
};

Index n_columns(const Model& model, Output output);

struct Shortlist {
  std::vector<Index> positions;
  std::vector<float> scores;
};

struct ScanOptions {
  /// What the scanner may keep between calls. Less costs time and changes no result.
  Index cache_bytes = 0;
  int n_threads = 0;
};

/// Scores fixed rows with successive models of one IncrementalSvm, computing each kernel value
/// once while the cache has room. Any other model works too, and empties the cache.
///
/// A call costs O(rows * (n_features * uncached support vectors + coefficients)).
/// The rows must outlive the scanner. One thread at a time may use it.
class Scanner {
 public:
  explicit Scanner(const Rows& rows);
  Scanner(Scanner&&) noexcept;
  Scanner& operator=(Scanner&&) noexcept;
  ~Scanner();

  /// The q rows of lowest score, ascending, ties by position.
  /// `eligible`, unless empty, has a flag per row. The cache holds 16-bit values here, and
  /// every row that could be among the q is scored again in full precision.
  Shortlist top(const Model& model, Score score, Index q, std::span<const bool> eligible = {},
                const ScanOptions& options = {});
  /// The same rows by position, which is cheaper: only those near the q-th are scored again.
  std::vector<Index> top_set(const Model& model, Score score, Index q,
                             std::span<const bool> eligible = {}, const ScanOptions& options = {});

  /// One score per row. These two calls cache 32-bit values, apart from those of top().
  void scores(const Model& model, Score score, std::span<float> out,
              const ScanOptions& options = {});
  /// Row-major, n_columns(model, output) values per row.
  void evaluate(const Model& model, Output output, std::span<float> out,
                const ScanOptions& options = {});

  [[nodiscard]] Index cached_bytes() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

/// u(x) of each row.
std::vector<float> margins(const Model& model, const Rows& rows, int n_threads = 0);

}  // namespace arpal
