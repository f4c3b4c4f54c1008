#include "arpal/top_q.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

#include "require.hpp"

namespace arpal {

// Keeps rows that beat the q-th best so far, and trims the kept ones whenever they double.
template <class T>
std::vector<Index> top_q(std::span<const T> scores, Index q) {
  require(q >= 0, "q must be at least 0, got ", q);
  const Index size = std::ssize(scores);
  q = std::min(q, size);
  if (q == 0) return {};

  std::vector<std::pair<T, Index>> kept;
  const Index capacity = std::min(size, (2 * q) + 32);
  kept.reserve(capacity);
  // Everything fails a comparison with NaN, so all is kept until there is a real threshold.
  T threshold = std::numeric_limits<T>::quiet_NaN();
  const auto trim = [&] {
    std::nth_element(kept.begin(), kept.begin() + q - 1, kept.end());
    kept.resize(q);
    threshold = kept.back().first;
  };
  const auto consider = [&](Index first, Index end) {
    for (Index i = first; i < end; ++i) {
      if (scores[i] >= threshold) continue;
      require(!std::isnan(scores[i]), "scores has NaN at position ", i);
      kept.emplace_back(scores[i], i);
      if (std::ssize(kept) == capacity) trim();
    }
  };

  // Most blocks hold nothing below the threshold, which vector comparisons tell quickly.
  typedef T Vector __attribute__((vector_size(16)));  // NOLINT(modernize-use-using)
  constexpr Index kLanes = 16 / sizeof(T);
  constexpr Index kBlock = 8 * kLanes;
  Index first = 0;
  for (; first + kBlock <= size; first += kBlock) {
    auto worse = Vector{} == Vector{};
    for (Index i = 0; i < kBlock; i += kLanes) {
      Vector some;
      __builtin_memcpy(&some, &scores[first + i], sizeof some);
      worse &= some >= threshold;
    }
    Index halves[2];
    __builtin_memcpy(halves, &worse, sizeof halves);
    if ((halves[0] & halves[1]) != -1) consider(first, first + kBlock);
  }
  consider(first, size);

  trim();
  std::sort(kept.begin(), kept.end());
  std::vector<Index> positions(q);
  std::ranges::transform(kept, positions.begin(), &std::pair<T, Index>::second);
  return positions;
}

template std::vector<Index> top_q(std::span<const float>, Index);
template std::vector<Index> top_q(std::span<const double>, Index);

}  // namespace arpal
