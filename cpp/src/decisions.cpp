#include "decisions.hpp"

#include <algorithm>
#include <cmath>

namespace arpal {

using simd::kTileRows;

Decisions::Decisions(const std::vector<Model::Machine>& machines,
                     const std::vector<Source>& sources, Index cache_stride, double kernel_error)
    : cache_stride_(cache_stride) {
  // The inner loop reads a value as the high half of a 32-bit word.
  constexpr double kCompactFactor = 0x1p-16 / simd::kCompactScale;
  for (const Model::Machine& machine : machines) {
    entries_.push_back(
        {std::ssize(float_terms_), std::ssize(compact_terms_), static_cast<float>(machine.bias)});
    double total = 0;
    double squares = 0;
    double compact_sum = 0;
    for (const Model::Term term : machine.terms) {
      const Source source = sources[term.slot];
      total += std::abs(term.coef);
      squares += term.coef * term.coef;
      if (source.compact == nullptr) {
        float_terms_.push_back({source.position * kTileRows * 4, static_cast<float>(term.coef)});
      } else {
        compact_sum += term.coef;
        compact_terms_.push_back({reinterpret_cast<std::intptr_t>(source.compact),
                                  static_cast<float>(term.coef * kCompactFactor)});
      }
    }
    // A stored value is off by half a step, and reading it adds 0 to 1 step more. The rest is the
    // rounding of two differently ordered float sums.
    const double rounding = 0x1p-23 * (4 + std::sqrt(static_cast<double>(machine.terms.size())));
    const auto bound = [&](double size) {
      return ((size + (std::abs(compact_sum) / 2)) / simd::kCompactScale) +
             (size * (rounding + kernel_error)) + (0x1p-21 * (1 + std::abs(machine.bias)));
    };
    error_.likely = std::max(error_.likely, bound(std::min(total, 7 * std::sqrt(squares / 6))));
    error_.certain = std::max(error_.certain, bound(total));
  }
  entries_.push_back({std::ssize(float_terms_), std::ssize(compact_terms_), 0});
  if (compact_terms_.empty() && kernel_error == 0) error_ = {};
}

void Decisions::evaluate(Index machine, Index tile, const float* block, simd::ReadAhead& ahead,
                         float* out) const {
  const Entry& entry = entries_[machine];
  const Entry& next = entries_[machine + 1];
  std::fill_n(out, kTileRows, entry.bias);
  if (next.float_start > entry.float_start) {
    simd::ops().add_terms(&float_terms_[entry.float_start], next.float_start - entry.float_start,
                          reinterpret_cast<std::intptr_t>(block), ahead, out);
  }
  if (next.compact_start > entry.compact_start) {
    simd::ops().add_compact_terms(&compact_terms_[entry.compact_start],
                                  next.compact_start - entry.compact_start, tile * cache_stride_,
                                  cache_stride_, ahead, out);
  }
}

}  // namespace arpal
