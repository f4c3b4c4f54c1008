// The inner loops, behind a table with one instance per instruction set.
//
// ops.cpp is compiled once per target. It must not use inline functions or templates from other
// headers: the linker could pick such a copy for code that runs on a CPU without that target.
#pragma once

#include "arpal/kernel.hpp"

namespace arpal::simd {

/// Rows are processed a tile at a time. A dense tile is stored feature by feature.
inline constexpr int kTileRows = 32;
/// The rows of a tile that share a cache line.
inline constexpr int kLineRows = 16;
inline constexpr int kLineDoubles = 8;
/// Rows that are multiplied with a tile in one pass.
inline constexpr int kPanelRows = 6;
/// The solver's arrays are padded to a multiple of the widest vector.
inline constexpr int kMaxLanes = 16;
/// A 16-bit kernel value is round(value * kCompactScale).
inline constexpr float kCompactScale = 32767;

/// The features on which any of `n_rows` rows is non-zero, with n_rows values for each.
struct Panel {
  const std::int32_t* features;
  const float* values;
  Index n_active;
  int n_rows;
};

/// Where a feature occurs among some rows. A feature that is common among them has a value for
/// every row, which is faster than a list.
struct Postings {
  const std::uint32_t* starts;  // Per feature, and one past the end.
  const std::int32_t* rows;
  const float* values;
  Index n_rows;
};

/// coef times the tile of kernel values at address `base + offset`.
struct Term {
  std::intptr_t offset;
  float coef;
};

struct Run {
  const std::byte* begin = nullptr;
  const std::byte* end = nullptr;
};

/// The memory that the next tile will need. The inner loops load one cache line of it per step, in
/// address order, so that it streams in while they compute. Some CPUs drop prefetches
/// under load, and the order in which the values are used is too scattered to stream.
struct ReadAhead {
  Run current;
  const Run* next = nullptr;
  const Run* last = nullptr;
};

/// The variables that SMO is working on; see dual_solver.hpp.
struct Working {
  float* gradient;
  const float* diagonal;
  const float* rise_penalty;  // 0 where the coefficient may rise, else -infinity.
  const float* fall_penalty;  // 0 where it may fall, else +infinity.
  Index size;
};

struct Rounding {
  float step;
  float squared_shift;  // Of the row that moved furthest.
};

struct Pick {
  Index position;
  float gradient;
};

/// out += left * right. `n_columns` fills whole cache lines, and strides count cells.
template <class T>
struct Product {
  const T* left;
  Index left_row_stride;
  Index left_column_stride;
  const T* right;
  Index right_stride;
  T* out;
  Index out_stride;
  Index n_rows;
  Index depth;
  Index n_columns;
};

/// CSR rows A, and two dense matrices of one stride whose `n_columns` fill whole cache lines.
struct SparseProduct {
  const Index* starts;
  const std::int32_t* columns;
  const double* values;
  Index n_rows;
  const float* right;
  float* out;
  Index stride;
  Index n_columns;
  const float* first_terms = nullptr;
};

/// One step of Householder's reduction: A -= vw' + wv', then products = Au. Of the symmetric A,
/// the lower triangle is stored, and whole blocks of kLineDoubles on the diagonal.
struct Reflection {
  double* matrix;
  Index stride;
  Index size;
  const double* v;
  const double* w;
  const double* u;  // Zero from `size` on.
  double* products;
};

struct MaternRow {
  float norm;
  float linear;
  float constant;
};

struct Ops {
  const char* name;
  /// Whether add_compact_terms fetches its terms for the next tile, in place of a ReadAhead.
  bool prefetches_terms;

  void (*widen)(const std::byte* cells, Dtype dtype, Index stride, Index size, double* out);
  /// out = (cells - origin) * scale, rounded once; origin may be null.
  void (*narrow)(const std::byte* cells, Dtype dtype, Index stride, Index size,
                 const double* origin, double scale, float* out);
  /// Writes kLineRows consecutive rows of `size` values as that many lanes of a tile.
  void (*interleave)(const float* rows, Index size, float* tile);
  void (*squared_norms)(const float* tile, Index n_features, float* out);
  /// Adds row - shift and its square to the sums, and returns |row|^2.
  double (*add_moments)(const double* row, const double* shift, Index size, double* sums,
                        double* squares);

  void (*finish_reading)(ReadAhead ahead);
  /// out[panel row][tile row], summed by ascending feature so that skipped zeros change nothing.
  /// `places`, unless null, says where each feature is in the tile.
  void (*dots)(const Panel& panel, const float* tile, const std::int32_t* places, ReadAhead& ahead,
               float* out);
  /// Adds one sparse row's products with each posted row to `sums`.
  void (*sparse_dots)(const Postings& postings, const std::int32_t* features, const float* values,
                      Index size, float* sums);
  /// Turns dot products of scaled rows into kernel values, in place.
  void (*apply_kernel)(const Kernel& kernel, const float* tile_norms, const float* other_norms,
                       Index n_others, float* values);
  /// One row of `matern` in products.hpp; `decays` may be null.
  void (*matern)(const float* products, const float* other_norms, Index size, MaternRow row,
                 float* values, float* decays);
  /// out = the sum of `size` rows of `dense`, each times its weight, in the order given.
  void (*weighted_rows)(const std::int32_t* rows, const float* weights, Index size,
                        const float* dense, Index width, float* out);
  /// Bit r is set if norm - 2 dots[r] < limits[r].
  std::uint32_t (*lanes_closer)(const float* dots, float norm, const float* limits);

  /// One tile of values in [-1, 1] to 16 bits.
  void (*compact)(const float* values, std::int16_t* out);
  /// Rounds a tile's cells to 16-bit multiples of a step, and gives the rounded rows' squared
  /// norms.
  Rounding (*round_cells)(const float* cells, Index n_features, std::int16_t* out, float* norms);
  void (*expand_cells)(const std::int16_t* cells, Index n_features, float step, float* out);
  /// Both add their sum to `sums`, one value per tile row.
  void (*add_terms)(const Term* terms, Index size, std::intptr_t base, ReadAhead& ahead,
                    float* sums);
  void (*add_compact_terms)(const Term* terms, Index size, std::intptr_t base, Index tile_stride,
                            ReadAhead& ahead, float* sums);

  /// gradient -= step * (rising - falling); returns the largest gradient that may rise.
  Pick (*step)(const Working& working, const float* rising, const float* falling, float step);
  /// The best position to lower while `first` rises, and the smallest gradient that may fall.
  Pick (*partner)(const Working& working, const float* column, Pick first);
  /// sums += factor * column.
  void (*add_scaled)(const float* column, double factor, Index size, double* sums);

  /// Each cell of a product is summed in order.
  void (*multiply_floats)(const Product<float>& product);
  void (*multiply_doubles)(const Product<double>& product);
  /// out = A * right, with `first_terms` added to every row.
  void (*multiply_sparse)(const SparseProduct& product);
  /// out += A' * right.
  void (*multiply_sparse_transposed)(const SparseProduct& product);
  void (*reflect)(const Reflection& reflection);
};

const Ops& ops();

}  // namespace arpal::simd
