// Vectors as wide as the target that ops.cpp is being compiled for. Included by ops.cpp only.
#pragma once

#include <cstdint>

namespace arpal::simd::ARPAL_TARGET {

#ifdef __AVX512F__
inline constexpr int kLanes = 16;
#elif defined(__AVX2__)
inline constexpr int kLanes = 8;
#else
inline constexpr int kLanes = 4;
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr int kRegisters = 32;
#else
inline constexpr int kRegisters = 16;
#endif

using Floats = float __attribute__((vector_size(kLanes * 4)));
using Ints = std::int32_t __attribute__((vector_size(kLanes * 4)));
using Shorts = std::int16_t __attribute__((vector_size(kLanes * 2)));
using Doubles = double __attribute__((vector_size(kLanes * 4)));
using FourFloats = float __attribute__((vector_size(16)));

inline constexpr float kInfinity = __builtin_inff();

template <class Vector = Floats>
Vector load(const void* from) {
  Vector vector;
  __builtin_memcpy(&vector, from, sizeof vector);
  return vector;
}

template <class Vector>
void store(void* to, Vector vector) {
  __builtin_memcpy(to, &vector, sizeof vector);
}

inline Floats splat(float value) { return value - Floats{}; }
inline Floats smaller(Floats a, Floats b) { return a < b ? a : b; }
inline Floats larger(Floats a, Floats b) { return a > b ? a : b; }
inline Floats to_floats(Ints values) { return __builtin_convertvector(values, Floats); }

inline Floats root(Floats values) {
  for (int lane = 0; lane < kLanes; ++lane) values[lane] = __builtin_sqrtf(values[lane]);
  return values;
}

// Adding this pushes the fraction out of a float, leaving the nearest integer in its low bits.
inline constexpr float kRounder = 0x1.8p23F;

inline Ints rounded(Floats values) { return Ints(values + kRounder) - Ints(splat(kRounder)); }

/// exp(-x) for x >= 0, to about two units in the last place. It is 0 past x = 60, which keeps
/// slow subnormal numbers out of later sums.
inline Floats decay(Floats x) {
  const Floats shifted = (x * -1.44269504F) + kRounder;
  const Floats twos = shifted - kRounder;
  // ln 2 in two parts, the first short enough to multiply exactly.
  const Floats rest = ((twos * -0.693359375F) - x) + (twos * 2.12194440e-4F);
  Floats series = (rest * (1.F / 5040)) + (1.F / 720);
  series = (series * rest) + (1.F / 120);
  series = (series * rest) + (1.F / 24);
  series = (series * rest) + (1.F / 6);
  series = (series * rest) + 0.5F;
  series = (series * rest) + 1.F;
  series = (series * rest) + 1.F;
  using Bits = std::uint32_t __attribute__((vector_size(kLanes * 4)));
  return x < 60.F ? Floats(Bits(series) + (Bits(shifted) << 23)) : Floats{};
}

inline Floats tanh(Floats x) {
  const Floats size = larger(x, -x);
  const Floats decayed = decay(size + size);
  // Near zero 1 - decayed cancels, and the Taylor series is better.
  const Floats square = x * x;
  const Floats series =
      size * (1.F + (square * ((-1.F / 3) + (square * ((2.F / 15) - (square * (17.F / 315)))))));
  const Floats result = size < 0.2F ? series : (1.F - decayed) / (1.F + decayed);
  return x < 0.F ? -result : result;
}

/// The position of the largest value seen, ties going to the first.
class ArgMax {
 public:
  ArgMax() {
    for (int lane = 0; lane < kLanes; ++lane) next_[lane] = lane;
  }

  void add(Floats values) {
    positions_ = values > best_ ? next_ : positions_;
    best_ = larger(values, best_);
    next_ += kLanes;
  }

  [[nodiscard]] float value() const {
    float best = best_[0];
    for (int lane = 1; lane < kLanes; ++lane) best = best_[lane] > best ? best_[lane] : best;
    return best;
  }

  [[nodiscard]] std::int32_t position() const {
    const Ints tied = best_ == value() ? positions_ : Ints{} + INT32_MAX;
    std::int32_t first = tied[0];
    for (int lane = 1; lane < kLanes; ++lane) first = tied[lane] < first ? tied[lane] : first;
    return first;
  }

 private:
  Floats best_ = splat(-kInfinity);
  Ints positions_{};
  Ints next_{};
};

}  // namespace arpal::simd::ARPAL_TARGET
