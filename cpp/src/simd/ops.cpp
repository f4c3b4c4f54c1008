#include "simd/ops.hpp"

#include "simd/matrices.hpp"
#include "simd/vectors.hpp"

namespace arpal::simd::ARPAL_TARGET {
namespace {

constexpr int kTileVectors = kTileRows / kLanes;
// It reads half the memory, but pays only where prefetches are honoured: on Zen 5, not on Zen 3.
constexpr bool kPrefetchesTerms = kLanes == 16;

struct Half {
  std::uint16_t bits;

  explicit operator double() const { return static_cast<float>(*this); }

  explicit operator float() const {
    // Moved into a float's fields, the exponent is 112 too small; all ones stays all ones.
    const std::uint32_t size = bits & 0x7fffU;
    const std::uint32_t normal = (size << 13U) + (size >= 0x7c00U ? 224U << 23U : 112U << 23U);
    const float value = size < 0x400U ? static_cast<float>(static_cast<int>(size)) * 0x1p-24F
                                      : __builtin_bit_cast(float, normal);
    return (bits & 0x8000U) != 0 ? -value : value;
  }
};

// Sets out[i] = convert(cell i, i).
template <class Out, class Convert>
void convert_cells(const std::byte* cells, Dtype dtype, Index stride, Index size,
                   Out* __restrict out, Convert convert) {
  const auto convert_as = [&]<class Cell>(Cell) {
    const auto run = [&](auto step) {
      for (Index i = 0; i < size; ++i) out[i] = convert(load<Cell>(cells + (i * step())), i);
    };
    // A constant stride lets the compiler vectorise.
    stride == sizeof(Cell) ? run([] { return Index{sizeof(Cell)}; }) : run([=] { return stride; });
  };
  switch (dtype) {
    case Dtype::float16:
      return convert_as(Half{});
    case Dtype::float32:
      return convert_as(float{});
    case Dtype::float64:
      return convert_as(double{});
    case Dtype::uint8:
      return convert_as(std::uint8_t{});
  }
}

void widen(const std::byte* cells, Dtype dtype, Index stride, Index size, double* out) {
  convert_cells(cells, dtype, stride, size, out,
                [](auto cell, Index) { return static_cast<double>(cell); });
}

void narrow(const std::byte* cells, Dtype dtype, Index stride, Index size, const double* origin,
            double scale, float* out) {
  const auto convert = [&](auto function) {
    convert_cells(cells, dtype, stride, size, out, function);
  };
  if (origin != nullptr) {
    convert([=](auto cell, Index i) {
      return static_cast<float>((static_cast<double>(cell) - origin[i]) * scale);
    });
  } else if (const auto factor = static_cast<float>(scale);
             dtype != Dtype::float64 && factor == scale) {
    // The product of two floats is exact in double precision, so this rounds the same way.
    convert([=](auto cell, Index) { return static_cast<float>(cell) * factor; });
  } else {
    convert(
        [=](auto cell, Index) { return static_cast<float>(static_cast<double>(cell) * scale); });
  }
}

void interleave(const float* rows, Index size, float* tile) {
  const auto zip = [](FourFloats a, FourFloats b, int at) {
    return FourFloats{a[at], b[at], a[at + 1], b[at + 1]};
  };
  Index feature = 0;
  for (; feature + 4 <= size; feature += 4) {
    for (Index row = 0; row < kLineRows; row += 4) {
      FourFloats in[4];
      for (Index i = 0; i < 4; ++i) in[i] = load<FourFloats>(rows + ((row + i) * size) + feature);
#pragma GCC unroll 4
      for (int i = 0; i < 4; ++i) {
        store(tile + ((feature + i) * kTileRows) + row,
              zip(zip(in[0], in[2], i & 2), zip(in[1], in[3], i & 2), 2 * (i & 1)));
      }
    }
  }
  for (; feature < size; ++feature) {
    for (Index row = 0; row < kLineRows; ++row) {
      tile[(feature * kTileRows) + row] = rows[(row * size) + feature];
    }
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

const float* at(std::intptr_t address) {
  return reinterpret_cast<const float*>(address);  // NOLINT(performance-no-int-to-ptr)
}

bool advance(ReadAhead& ahead) {
  if (ahead.current.begin >= ahead.current.end) [[unlikely]] {
    if (ahead.next == ahead.last) return false;
    ahead.current = *ahead.next++;
  }
  [[maybe_unused]] const std::byte touched =
      *static_cast<const volatile std::byte*>(ahead.current.begin);
  __builtin_prefetch(ahead.current.begin + 1536, 0, 2);  // So that the load seldom waits.
  ahead.current.begin += 64;
  return true;
}

void finish_reading(ReadAhead ahead) {
  while (advance(ahead)) {
  }
}

template <int kRows, bool kInOrder>
void dots_of(const Panel& panel, const float* tile, const std::int32_t* places, ReadAhead& ahead,
             float* out) {
  // As much of the tile at once as leaves the sums in registers.
  constexpr int kFit = kRegisters * 3 / 4 / kRows >= 4 ? 4 : 2;
  constexpr int kVectors = kFit < kTileVectors ? kFit : kTileVectors;
  ReadAhead lines = ahead;
  for (int lane = 0; lane < kTileRows; lane += kVectors * kLanes) {
    Floats sums[kRows][kVectors] = {};
    const float* values = panel.values;
    for (Index i = 0; i < panel.n_active; ++i, values += kRows) {
      const Index place = kInOrder ? panel.features[i] : places[panel.features[i]];
      const float* cells = tile + (place * kTileRows) + lane;
      advance(lines);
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
  ahead = lines;
}

void dots(const Panel& panel, const float* tile, const std::int32_t* places, ReadAhead& ahead,
          float* out) {
  static constexpr decltype(&dots) kVariants[2][kPanelRows] = {
      {dots_of<1, false>, dots_of<2, false>, dots_of<3, false>, dots_of<4, false>,
       dots_of<5, false>, dots_of<6, false>},
      {dots_of<1, true>, dots_of<2, true>, dots_of<3, true>, dots_of<4, true>, dots_of<5, true>,
       dots_of<6, true>}};
  kVariants[places == nullptr ? 1 : 0][panel.n_rows - 1](panel, tile, places, ahead, out);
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

void matern(const float* products, const float* other_norms, Index size, MaternRow row,
            float* values, float* decays) {
  const auto lanes = [&](Index first, std::size_t n_bytes) {
    Floats product{};
    Floats norms{};
    __builtin_memcpy(&product, products + first, n_bytes);
    __builtin_memcpy(&norms, other_norms + first, n_bytes);
    const Floats distance = root(3.F * larger((norms + row.norm) - (product + product), Floats{}));
    const Floats decayed = decay(distance);
    const Floats value = ((distance + 1.F) * decayed) + row.constant;
    const Floats sum = value + (row.linear * product);
    __builtin_memcpy(values + first, &sum, n_bytes);
    if (decays != nullptr) __builtin_memcpy(decays + first, &decayed, n_bytes);
  };
  Index first = 0;
  for (; first + kLanes <= size; first += kLanes) lanes(first, sizeof(Floats));
  if (first < size) lanes(first, (size - first) * sizeof(float));
}

// Four vectors of sums stay in registers. Past the width they overlap, and repeat the same sums.
void weighted_rows(const std::int32_t* rows, const float* weights, Index size, const float* dense,
                   Index width, float* out) {
  constexpr Index kVectors = 4;
  if (width < kLanes) {
    for (Index column = 0; column < width; ++column) {
      float sum = 0;
      for (Index i = 0; i < size; ++i) sum += weights[i] * dense[(rows[i] * width) + column];
      out[column] = sum;
    }
    return;
  }
  for (Index first = 0; first < width; first += kVectors * kLanes) {
    Index columns[kVectors];
    for (Index v = 0; v < kVectors; ++v) {
      const Index column = first + (v * kLanes);
      columns[v] = column + kLanes > width ? width - kLanes : column;
    }
    Floats sums[kVectors] = {};
    for (Index i = 0; i < size; ++i) {
      const float* cells = dense + (rows[i] * width);
      for (Index v = 0; v < kVectors; ++v) sums[v] += weights[i] * load(cells + columns[v]);
    }
    for (Index v = 0; v < kVectors; ++v) store(out + columns[v], sums[v]);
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

void compact(const float* values, std::int16_t* out) {
  for (int row = 0; row < kTileRows; row += kLanes) {
    store(out + row, __builtin_convertvector(rounded(load(values + row) * kCompactScale), Shorts));
  }
}

float largest_lane(Floats values) {
  ArgMax largest;
  largest.add(values);
  return largest.value();
}

Rounding round_cells(const float* cells, Index n_features, std::int16_t* out, float* norms) {
  const Index size = n_features * kTileRows;
  Floats sizes = splat(1e-20F);
  for (Index i = 0; i < size; i += kLanes) {
    sizes = larger(sizes, larger(load(cells + i), -load(cells + i)));
  }
  const float step = largest_lane(sizes) / kCompactScale;
  Floats shifts{};
  for (Index lane = 0; lane < kTileRows; lane += kLanes) {
    Floats norm{};
    Floats shift{};
    for (Index i = lane; i < size; i += kTileRows) {
      const Ints steps = rounded(load(cells + i) * (1 / step));
      store(out + i, __builtin_convertvector(steps, Shorts));
      const Floats value = to_floats(steps) * step;
      norm += value * value;
      shift += (value - load(cells + i)) * (value - load(cells + i));
    }
    store(norms + lane, norm);
    shifts = larger(shifts, shift);
  }
  return {step, largest_lane(shifts)};
}

void expand_cells(const std::int16_t* cells, Index n_features, float step, float* __restrict out) {
  for (Index i = 0; i < n_features * kTileRows; ++i) out[i] = static_cast<float>(cells[i]) * step;
}

// Sums the two halves of the list side by side, to hide the latency of each addition.
template <class AddTerm>
void sum_terms(const Term* terms, Index size, float* sums, ReadAhead& ahead, AddTerm add_term) {
  ReadAhead lines = ahead;
  Floats first[kTileVectors] = {};
  Floats second[kTileVectors] = {};
  const Index half = size / 2;
  for (Index i = 0; i < half; ++i) {
    advance(lines);
    add_term(terms[i], first);
    add_term(terms[half + i], second);
  }
  ahead = lines;
  if (size % 2 == 1) add_term(terms[size - 1], second);
#pragma GCC unroll 8
  for (Index v = 0; v < kTileVectors; ++v) {
    store(sums + (v * kLanes), load(sums + (v * kLanes)) + (first[v] + second[v]));
  }
}

void add_terms(const Term* terms, Index size, std::intptr_t base, ReadAhead& ahead, float* sums) {
  sum_terms(terms, size, sums, ahead, [base](const Term& term, Floats* partial) {
    const float* values = at(base + term.offset);
#pragma GCC unroll 8
    for (Index v = 0; v < kTileVectors; ++v) partial[v] += load(values + (v * kLanes)) * term.coef;
  });
}

// Each 32-bit word holds two rows. Converting the whole word reads its high half at no cost, with
// the low half as an error of under one step.
void add_compact_terms(const Term* terms, Index size, std::intptr_t base, Index tile_stride,
                       ReadAhead& ahead, float* sums) {
  static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__);
  float halves[2][kTileRows / 2] = {};
  sum_terms(terms, size, &halves[0][0], ahead, [=](const Term& term, Floats* partial) {
    if (kPrefetchesTerms) __builtin_prefetch(at(base + term.offset + tile_stride), 0, 2);
#pragma GCC unroll 4
    for (Index v = 0; v < kTileVectors / 2; ++v) {
      const auto words = load<Ints>(at(base + term.offset) + (v * kLanes));
      partial[v] += to_floats(words << 16) * term.coef;
      partial[(kTileVectors / 2) + v] += to_floats(words) * term.coef;
    }
  });
  for (Index word = 0; word < kTileRows / 2; ++word) {
    sums[2 * word] += halves[0][word];
    sums[(2 * word) + 1] += halves[1][word];
  }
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
                  .prefetches_terms = kPrefetchesTerms,
                  .widen = widen,
                  .narrow = narrow,
                  .interleave = interleave,
                  .squared_norms = squared_norms,
                  .add_moments = add_moments,
                  .finish_reading = finish_reading,
                  .dots = dots,
                  .sparse_dots = sparse_dots,
                  .apply_kernel = apply_kernel,
                  .matern = matern,
                  .weighted_rows = weighted_rows,
                  .lanes_closer = lanes_closer,
                  .compact = compact,
                  .round_cells = round_cells,
                  .expand_cells = expand_cells,
                  .add_terms = add_terms,
                  .add_compact_terms = add_compact_terms,
                  .step = step,
                  .partner = partner,
                  .add_scaled = add_scaled,
                  .multiply_floats = multiply<float>,
                  .multiply_doubles = multiply<double>,
                  .multiply_sparse = multiply_sparse<false>,
                  .multiply_sparse_transposed = multiply_sparse<true>,
                  .reflect = reflect};

}  // namespace arpal::simd::ARPAL_TARGET
