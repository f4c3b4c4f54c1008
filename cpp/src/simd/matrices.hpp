// The inner loops of PCA: matrix products and reflections. Included by ops.cpp only.
#pragma once

#include "simd/ops.hpp"
#include "simd/vectors.hpp"

namespace arpal::simd::ARPAL_TARGET {

Floats vector_like(float);
Doubles vector_like(double);

template <int kCount>
struct Count {
  static constexpr int kValue = kCount;
};

/// Calls run(Count<n>, first) on nearly equal groups of n <= kMax that make up `size`.
template <int kMax, class Run>
void in_groups(Index size, const Run& run, Index first = 0) {
  const Index n_groups = (size - first + kMax - 1) / kMax;
  for (Index n_full = size - first - (n_groups * (kMax - 1)); n_full > 0; --n_full) {
    run(Count<kMax>{}, first);
    first += kMax;
  }
  if constexpr (kMax > 1) in_groups<kMax - 1>(size, run, first);
}

template <int kVectors, class T>
void multiply_strip(const Product<T> product, Index first_column, Index first_step,
                    Index end_step) {
  using Vector = decltype(vector_like(T{}));
  constexpr Index kWidth = sizeof(Vector) / sizeof(T);
  for (Index first = 0; first < product.n_rows; first += kPanelRows) {
    const T* left[kPanelRows];
    T* out[kPanelRows];
    Vector sums[kPanelRows][kVectors];
#pragma GCC unroll 8
    for (Index i = 0; i < kPanelRows; ++i) {
      // A short panel repeats its last row.
      const Index row = first + i < product.n_rows ? first + i : product.n_rows - 1;
      left[i] = product.left + (row * product.left_row_stride);
      out[i] = product.out + (row * product.out_stride) + first_column;
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) sums[i][v] = load<Vector>(out[i] + (v * kWidth));
    }
    for (Index step = first_step; step < end_step; ++step) {
      const T* right = product.right + (step * product.right_stride) + first_column;
#pragma GCC unroll 8
      for (Index i = 0; i < kPanelRows; ++i) {
        const T factor = left[i][step * product.left_column_stride];
#pragma GCC unroll 4
        for (Index v = 0; v < kVectors; ++v)
          sums[i][v] += load<Vector>(right + (v * kWidth)) * factor;
      }
    }
#pragma GCC unroll 8
    for (Index i = 0; i < kPanelRows; ++i) {
#pragma GCC unroll 4
      for (Index v = 0; v < kVectors; ++v) store(out[i] + (v * kWidth), sums[i][v]);
    }
  }
}

template <class T>
void multiply(const Product<T>& product) {
  constexpr Index kWidth = sizeof(Floats) / sizeof(T);
  constexpr Index kSteps = 128;  // So that a strip of `right` stays in the nearest cache.
  for (Index step = 0; step < product.depth; step += kSteps) {
    const Index end = step + kSteps < product.depth ? step + kSteps : product.depth;
    in_groups<kRegisters / 8>(product.n_columns / kWidth, [&](auto count, Index first) {
      multiply_strip<decltype(count)::kValue>(product, first * kWidth, step, end);
    });
  }
}

template <bool kTransposed>
void multiply_sparse(const SparseProduct& arguments) {
  const SparseProduct product = arguments;
  in_groups<9>(product.n_columns / kLanes, [&](auto count, Index first) {
    constexpr int kVectors = decltype(count)::kValue;
    const float* right = product.right + (first * kLanes);
    float* out = product.out + (first * kLanes);
    for (Index row = 0; row < product.n_rows; ++row) {
      // Of the two dense matrices, the row that goes with this sparse row stays in registers.
      const float* own =
          kTransposed ? right + (row * product.stride) : product.first_terms + (first * kLanes);
      Floats held[kVectors];
#pragma GCC unroll 9
      for (Index v = 0; v < kVectors; ++v) held[v] = load(own + (v * kLanes));
      const Index end = product.starts[row + 1];
      for (Index cell = product.starts[row]; cell < end; ++cell) {
        const auto value = static_cast<float>(product.values[cell]);
        const Index offset = product.columns[cell] * product.stride;
#pragma GCC unroll 9
        for (Index v = 0; v < kVectors; ++v) {
          const Index at = offset + (v * kLanes);
          if constexpr (kTransposed) {
            store(out + at, load(out + at) + (held[v] * value));
          } else {
            held[v] += load(right + at) * value;
          }
        }
      }
#pragma GCC unroll 9
      for (Index v = 0; !kTransposed && v < kVectors; ++v) {
        store(out + (row * product.stride) + (v * kLanes), held[v]);
      }
    }
  });
}

inline void reflect(const Reflection& reflection) {
  const auto [matrix, stride, size, v, w, u, products] = reflection;
  constexpr Index kRows = 4;
  constexpr Index kWidth = kLanes / 2;
  for (Index first = 0; first < size; first += kRows) {
    // Left of the diagonal block a cell stands for its mirror image too.
    const Index n_mirrored = first / kLineDoubles * kLineDoubles;
    Doubles sums[kRows] = {};
    double factors[kRows][3];
    for (Index i = 0; i < kRows; ++i) {
      factors[i][0] = v[first + i];
      factors[i][1] = w[first + i];
      factors[i][2] = u[first + i];
    }
    for (Index j = 0; j < n_mirrored + kLineDoubles; j += kWidth) {
      const auto v_j = load<Doubles>(v + j);
      const auto w_j = load<Doubles>(w + j);
      const auto u_j = load<Doubles>(u + j);
      auto mirrored = load<Doubles>(products + j);
#pragma GCC unroll 4
      for (Index i = 0; i < kRows; ++i) {
        double* place = matrix + ((first + i) * stride) + j;
        const Doubles cells = load<Doubles>(place) - (w_j * factors[i][0]) - (v_j * factors[i][1]);
        store(place, cells);
        sums[i] += cells * u_j;
        mirrored += cells * factors[i][2];
      }
      if (j < n_mirrored) store(products + j, mirrored);
    }
    for (Index i = 0; i < kRows; ++i) {
      double sum = 0;
      for (Index lane = 0; lane < kWidth; ++lane) sum += sums[i][lane];
      products[first + i] = sum;
    }
  }
}

}  // namespace arpal::simd::ARPAL_TARGET
