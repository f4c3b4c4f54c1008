#pragma once

#include <functional>
#include <vector>

#include "basis.hpp"

namespace arpal {

/// Kernel values among the rows of a basis, grouped by class so that a pair machine reads two
/// contiguous runs. They are kept while they fit the budget, and otherwise computed when read.
class Gram {
 public:
  using ColumnReader = std::function<void(Index, float*)>;

  explicit Gram(const Basis& basis) : basis_(basis) {}

  /// Gives the next slot of the basis its class.
  void add(int code);
  /// Catches up with the rows added. Call it before reading.
  void refresh(Index budget_bytes, int n_threads);

  [[nodiscard]] int n_codes() const { return static_cast<int>(members_.size()); }
  [[nodiscard]] const std::vector<Index>& members(int code) const { return members_[code]; }
  /// The members of `a` followed by those of `b`.
  [[nodiscard]] std::vector<Index> slots(int a, int b) const;
  [[nodiscard]] int code(Index slot) const { return codes_[slot]; }
  /// The slot's place among the members of its class.
  [[nodiscard]] Index position(Index slot) const { return positions_[slot]; }
  [[nodiscard]] float diagonal(Index slot) const { return diagonal_[slot]; }
  [[nodiscard]] bool is_resident() const { return !blocks_.empty(); }
  [[nodiscard]] Index bytes() const;

  [[nodiscard]] const Basis& basis() const { return basis_; }

  /// Reads columns of the kernel matrix of slots(a, b).
  /// Each thread needs its own reader.
  [[nodiscard]] ColumnReader reader(int a, int b) const;
  /// Starts fetching a column that such a reader will soon be asked for.
  void prefetch(int a, int b, Index column) const;

 private:
  [[nodiscard]] float* run(Index slot, int code) const {
    return blocks_[slot / kTileRows][code].data() + (slot % kTileRows * capacities_[code]);
  }
  [[nodiscard]] Index slot_of(int a, int b, Index column) const {
    const Index n_first = std::ssize(members_[a]);
    return column < n_first ? members_[a][column] : members_[b][column - n_first];
  }
  [[nodiscard]] Index bytes_with(const std::vector<Index>& capacities) const;
  void refresh_diagonal();
  void grow(const std::vector<Index>& capacities);
  void fill(Index first, Index count, int n_threads);

  const Basis& basis_;
  std::vector<int> codes_;
  std::vector<Index> positions_;
  std::vector<std::vector<Index>> members_;
  std::vector<float> diagonal_;
  // blocks_[tile][code] holds, for each slot of the tile, capacities_[code] values.
  std::vector<std::vector<Buffer<float>>> blocks_;
  std::vector<Index> capacities_;
  Index n_filled_ = 0;
};

}  // namespace arpal
