#include "simd/ops.hpp"

#include "simd/vectors.hpp"

namespace arpal::simd::ARPAL_TARGET {
namespace {

constexpr int kTileVectors = kTileRows / kLanes;

struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    // Moved into a float's fields, the exponent is 112 too small; all ones stays all ones.
    const std::uint32_t size = bits & 0x7fffU;
    const std::uint32_t normal = (size << 13U) + (size >= 0x7c00U ? 224U << 23U : 112U << 23U);
    const float value = size < 0x400U ? static_cast<float>(static_cast<int>(size)) * 0x1p-24F
                                      : __builtin_bit_cast(float, normal);
    return (bits & 0x8000U) != 0 ? -value : value;
  }
};

template <class Cell>
void widen_as(const std::byte* cells, Index stride, Index size, double* __restrict out) {
  const auto run = [&](Index step) {
    for (Index i = 0; i < size; ++i) out[i] = static_cast<double>(load<Cell>(cells + (i * step)));
  };
  // A constant stride lets the compiler vectorise.
  stride == sizeof(Cell) ? run(sizeof(Cell)) : run(stride);
}

void widen(const std::byte* cells, Dtype dtype, Index stride, Index size, double* out) {
  switch (dtype) {
    case Dtype::float16:
      return widen_as<Half>(cells, stride, size, out);
    case Dtype::float32:
      return widen_as<float>(cells, stride, size, out);
    case Dtype::float64:
      return widen_as<double>(cells, stride, size, out);
    case Dtype::uint8:
      return widen_as<std::uint8_t>(cells, stride, size, out);
  }
}

void narrow(const double* row, const double* origin, double scale, Index size, float* out) {
  if (origin == nullptr) {
    for (Index i = 0; i < size; ++i) out[i] = static_cast<float>(row[i] * scale);
  } else {
    for (Index i = 0; i < size; ++i) out[i] = static_cast<float>((row[i] - origin[i]) * scale);
  }
}

void interleave(const float* rows, Index size, float* tile) {
  Index feature = 0;
  for (; feature + 4 <= size; feature += 4) {
    const auto a = load<FourFloats>(rows + feature);
    const auto b = load<FourFloats>(rows + size + feature);
    const auto c = load<FourFloats>(rows + (2 * size) + feature);
    const auto d = load<FourFloats>(rows + (3 * size) + feature);
    for (int i = 0; i < 4; ++i) {
      store(tile + ((feature + i) * kTileRows), FourFloats{a[i], b[i], c[i], d[i]});
    }
  }
  for (; feature < size; ++feature) {
    for (int row = 0; row < 4; ++row)
      tile[(feature * kTileRows) + row] = rows[(row * size) + feature];
  }
}

void squared_norms(const float* tile, Index n_features, float* out) {
  Floats sums[kTileVectors] = {};
  for (Index feature = 0; feature < n_features; ++feature, tile += kTileRows) {
    for (Index v = 0; v < kTileVectors; ++v) {
      const Floats cells = load(tile + (v * kLanes));
      sums[v] += cells * cells;
    }
  }
  for (Index v = 0; v < kTileVectors; ++v) store(out + (v * kLanes), sums[v]);
}

double add_moments(const double* row, const double* shift, Index size, double* __restrict sums,
                   double* __restrict squares) {
  for (Index i = 0; i < size; ++i) {
    const double deviation = row[i] - shift[i];
    sums[i] += deviation;
    squares[i] += deviation * deviation;
  }
  Doubles even{};
  Doubles odd{};
  Index i = 0;
  for (; i + kLanes <= size; i += kLanes) {
    const auto first = load<Doubles>(row + i);
    const auto second = load<Doubles>(row + i + (kLanes / 2));
    even += first * first;
    odd += second * second;
  }
  double norm = 0;
  for (; i < size; ++i) norm += row[i] * row[i];
  for (int lane = 0; lane < kLanes / 2; ++lane) norm += even[lane] + odd[lane];
  return norm;
}

template <int kRows>
void dots_of(const Panel& panel, const float* tile, Index ahead, float* out) {
  // As much of the tile at once as leaves the sums in registers.
  constexpr int kFit = kRegisters * 3 / 4 / kRows >= 4 ? 4 : 2;
  constexpr int kVectors = kFit < kTileVectors ? kFit : kTileVectors;
  for (int lane = 0; lane < kTileRows; lane += kVectors * kLanes) {
    Floats sums[kRows][kVectors] = {};
    const float* values = panel.values;
    for (Index i = 0; i < panel.n_active; ++i, values += kRows) {
      const float* cells = tile + (Index{panel.features[i]} * kTileRows) + lane;
      for (int line = 0; line < kVectors * kLanes; line += 16) {
        __builtin_prefetch(cells + ahead + line, 0, 2);
      }
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
        for (Index v = 0; v < kVectors; ++v)
          sums[row][v] += load(cells + (v * kLanes)) * values[row];
      }
    }
#pragma GCC unroll 8
    for (Index row = 0; row < kRows; ++row) {
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) {
        store(out + (row * kTileRows) + lane + (v * kLanes), sums[row][v]);
      }
    }
  }
}

void dots(const Panel& panel, const float* tile, Index ahead, float* out) {
  static constexpr decltype(&dots) kByRows[kPanelRows] = {dots_of<1>, dots_of<2>, dots_of<3>,
                                                          dots_of<4>, dots_of<5>, dots_of<6>};
  kByRows[panel.n_rows - 1](panel, tile, ahead, out);
}

void sparse_dots(const Postings& postings, const std::int32_t* features, const float* values,
                 Index size, float* __restrict sums) {
  for (Index i = 0; i < size; ++i) {
    const Index start = postings.starts[features[i]];
    const Index count = postings.starts[features[i] + 1] - start;
    const float* posted = postings.values + start;
    const float value = values[i];
    if (count == postings.n_rows) {
      for (Index j = 0; j < count; ++j) sums[j] += value * posted[j];
    } else {
      for (Index j = 0; j < count; ++j) sums[postings.rows[start + j]] += value * posted[j];
    }
  }
}

template <class Function>
void map_values(const float* tile_norms, const float* other_norms, Index n_others, float* values,
                Function function) {
  for (Index other = 0; other < n_others; ++other, values += kTileRows) {
    for (int lane = 0; lane < kTileRows; lane += kLanes) {
      store(values + lane,
            function(load(values + lane), load(tile_norms + lane) + other_norms[other]));
    }
  }
}

void apply_kernel(const Kernel& kernel, const float* tile_norms, const float* other_norms,
                  Index n_others, float* values) {
  const auto map = [&](auto function) {
    map_values(tile_norms, other_norms, n_others, values, function);
  };
  const auto coef0 = static_cast<float>(kernel.coef0);
  switch (kernel.type) {
    case KernelType::linear:
      return;
    case KernelType::rbf:
      return map(
          [](Floats dot, Floats norms) { return decay(larger(norms - (2.F * dot), Floats{})); });
    case KernelType::poly:
      return map([coef0, degree = kernel.degree](Floats dot, Floats) {
        Floats result = splat(1);
        Floats power = dot + coef0;
        for (int rest = degree; rest > 0; rest /= 2, power *= power) {
          if (rest % 2 == 1) result *= power;
        }
        return result;
      });
    case KernelType::sigmoid:
      return map([coef0](Floats dot, Floats) { return tanh(dot + coef0); });
    case KernelType::tanimoto:
      return map([](Floats dot, Floats norms) {
        return norms > 0.F ? smaller(dot / (norms - dot), splat(1)) : splat(1);
      });
  }
}

std::uint32_t lanes_closer(const float* dots, float norm, const float* limits) {
  Ints bits{};
  Ints first_bits{};
  for (int lane = 0; lane < kLanes; ++lane) first_bits[lane] = 1 << lane;
  for (int row = 0; row < kTileRows; row += kLanes) {
    bits |= (norm - (2.F * load(dots + row)) < load(limits + row)) & (first_bits << row);
  }
  std::uint64_t pairs[kLanes / 2];
  store(pairs, bits);
  std::uint64_t all = 0;
  for (const std::uint64_t pair : pairs) all |= pair;
  return static_cast<std::uint32_t>(all | (all >> 32U));
}

// Word i holds row i in its low half and row i + 16 in its high half. Converting the whole word
// to a float reads the high half at no cost, so that half is rounded with the low one in mind.
constexpr int kWords = kTileRows / 2;

void compact(const float* values, std::byte* out) {
  for (Index word = 0; word < kWords; word += kLanes) {
    const Ints low = rounded(load(values + word) * kCompactScale) & 0xffff;
    const Ints high =
        rounded((load(values + kWords + word) * kCompactScale) - (to_floats(low) * 0x1p-16F));
    store(out + (word * 4), (high << 16) | low);
  }
}

// Sums the two halves of the list side by side, to hide the latency of each addition.
template <class AddTerm>
void sum_terms(const Term* terms, Index size, float* sums, AddTerm add_term) {
  Floats first[kTileVectors] = {};
  Floats second[kTileVectors] = {};
  const Index half = size / 2;
  for (Index i = 0; i < half; ++i) {
    add_term(terms[i], first);
    add_term(terms[half + i], second);
  }
  if (size % 2 == 1) add_term(terms[size - 1], second);
#pragma GCC unroll 8
  for (Index v = 0; v < kTileVectors; ++v) {
    store(sums + (v * kLanes), load(sums + (v * kLanes)) + (first[v] + second[v]));
  }
}

const float* at(std::intptr_t address) {
  return reinterpret_cast<const float*>(address);  // NOLINT(performance-no-int-to-ptr)
}

void add_terms(const Term* terms, Index size, std::intptr_t base, float* sums) {
  sum_terms(terms, size, sums, [base](const Term& term, Floats* partial) {
    const float* values = at(base + term.offset);
#pragma GCC unroll 8
    for (Index v = 0; v < kTileVectors; ++v) partial[v] += load(values + (v * kLanes)) * term.coef;
  });
}

void add_compact_terms(const Term* terms, Index size, std::intptr_t base, Index ahead,
                       float* sums) {
  sum_terms(terms, size, sums, [base, ahead](const Term& term, Floats* partial) {
    __builtin_prefetch(at(base + term.offset + ahead), 0, 2);
#pragma GCC unroll 4
    for (Index v = 0; v < kTileVectors / 2; ++v) {
      const auto words = load<Ints>(at(base + term.offset) + (v * kLanes));
      partial[v] += to_floats(words << 16) * term.coef;
      partial[(kTileVectors / 2) + v] += to_floats(words) * term.coef;
    }
  });
}

Pick step(const Working& working, const float* rising, const float* falling, float step) {
  const auto [gradients, diagonal, rise_penalty, fall_penalty, size] = working;
  ArgMax steepest;
  for (Index i = 0; i < size; i += kLanes) {
    const Floats gradient = load(gradients + i) - ((load(rising + i) - load(falling + i)) * step);
    store(gradients + i, gradient);
    steepest.add(gradient + load(rise_penalty + i));
  }
  return {steepest.position(), steepest.value()};
}

Pick partner(const Working& working, const float* column, Pick first) {
  const float first_diagonal = working.diagonal[first.position];
  ArgMax best_gain;
  Floats lowest = splat(kInfinity);
  for (Index i = 0; i < working.size; i += kLanes) {
    const Floats gradient = load(working.gradient + i) + load(working.fall_penalty + i);
    lowest = smaller(gradient, lowest);
    const Floats gap = larger(first.gradient - gradient, Floats{});
    const Floats curvature =
        (load(working.diagonal + i) + first_diagonal) - (2.F * load(column + i));
    best_gain.add(gap * gap / larger(curvature, splat(1e-12F)));
  }
  float smallest = lowest[0];
  for (int lane = 1; lane < kLanes; ++lane)
    smallest = lowest[lane] < smallest ? lowest[lane] : smallest;
  return {best_gain.position(), smallest};
}

void add_scaled(const float* column, double factor, Index size, double* __restrict sums) {
  for (Index i = 0; i < size; ++i) sums[i] += factor * column[i];
}

}  // namespace

extern const Ops kOps;
const Ops kOps = {.name = ARPAL_TARGET_NAME,
                  .widen = widen,
                  .narrow = narrow,
                  .interleave = interleave,
                  .squared_norms = squared_norms,
                  .add_moments = add_moments,
                  .dots = dots,
                  .sparse_dots = sparse_dots,
                  .apply_kernel = apply_kernel,
                  .lanes_closer = lanes_closer,
                  .compact = compact,
                  .add_terms = add_terms,
                  .add_compact_terms = add_compact_terms,
                  .step = step,
                  .partner = partner,
                  .add_scaled = add_scaled};

}  // namespace arpal::simd::ARPAL_TARGET
