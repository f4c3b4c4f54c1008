#include "decisions.hpp"

#include <algorithm>
#include <cmath>

namespace arpal {

using simd::kTileRows;

Decisions::Decisions(const std::vector<Model::Machine>& machines,
                     const std::vector<Source>& sources, Index cache_stride)
    : cache_stride_(cache_stride) {
  for (const Model::Machine& machine : machines) {
    entries_.push_back(
        {std::ssize(float_terms_), std::ssize(compact_terms_), static_cast<float>(machine.bias)});
    double total = 0;
    for (const Model::Term term : machine.terms) {
      const Source source = sources[term.slot];
      total += std::abs(term.coef);
      if (source.compact == nullptr) {
        float_terms_.push_back({source.position * kTileRows * 4, static_cast<float>(term.coef)});
      } else {
        compact_terms_.push_back({reinterpret_cast<std::intptr_t>(source.compact),
                                  static_cast<float>(term.coef / simd::kCompactScale * 0x1p-16)});
      }
    }
    // Half a step per stored value, and the rounding of two differently ordered float sums.
    const double rounding = 0x1p-23 * (4 + std::sqrt(static_cast<double>(machine.terms.size())));
    max_error_ = std::max(max_error_, (total * ((0.5 / simd::kCompactScale) + rounding)) +
                                          (0x1p-21 * (1 + std::abs(machine.bias))));
  }
  entries_.push_back({std::ssize(float_terms_), std::ssize(compact_terms_), 0});
  if (compact_terms_.empty()) max_error_ = 0;
}

void Decisions::evaluate(Index machine, Index tile, const float* block, float* out) const {
  const Entry& entry = entries_[machine];
  const Entry& next = entries_[machine + 1];
  std::fill_n(out, kTileRows, entry.bias);
  if (next.float_start > entry.float_start) {
    simd::ops().add_terms(&float_terms_[entry.float_start], next.float_start - entry.float_start,
                          reinterpret_cast<std::intptr_t>(block), out);
  }
  if (next.compact_start > entry.compact_start) {
    simd::ops().add_compact_terms(&compact_terms_[entry.compact_start],
                                  next.compact_start - entry.compact_start, tile * cache_stride_,
                                  cache_stride_, out);
  }
}

}  // namespace arpal
