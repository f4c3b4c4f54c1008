#include "tile.hpp"

#include <cmath>

#include "cells.hpp"
#include "require.hpp"

namespace arpal {
namespace {

// Squares of cells this large still sum to a finite float. Clamping only shortens distances, and
// Centres recomputes the short distances of far rows, so RBF values survive it.
constexpr float kMaxCell = 1e15F;

void clamp_cells(float* cells, Index size) {
  for (Index i = 0; i < size; ++i) cells[i] = std::clamp(cells[i], -kMaxCell, kMaxCell);
}

}  // namespace

double row_scale(const Space& space) {
  const KernelType type = space.kernel.type;
  return type == KernelType::linear || type == KernelType::tanimoto ? 1
                                                                    : std::sqrt(space.kernel.gamma);
}

double squared_norm_limit(const Kernel& kernel) {
  constexpr double kMaxValue = 1e29;
  if (kernel.type != KernelType::poly || kernel.degree == 0) return kMaxValue;
  return std::pow(kMaxValue, 1.0 / kernel.degree) - std::abs(kernel.coef0);
}

void ScaledRow::read(const Rows& rows, Index row, double scale) {
  rows.read(row, raw);
  values.resize(raw.values.size());
  simd::ops().narrow(raw.values.data(), nullptr, scale, std::ssize(values), values.data());
  clamp_cells(values.data(), std::ssize(values));
}

Tile Packer::pack(const Space& space, const Rows& rows, float* out) {
  require(rows.n_features() == space.n_features, "X has ", rows.n_features(),
          " features, but the model expects ", space.n_features);
  space.sparse ? pack_sparse(space, rows, out) : pack_dense(space, rows, out);

  const double limit = squared_norm_limit(space.kernel);
  bool too_far = false;
  for (Index row = 0; row < rows.n_samples(); ++row) {
    if (out[row] <= limit) continue;
    check_cells(rows, row);
    if (space.kernel.type != KernelType::rbf) fail_overflow(rows.id(row));
    too_far = true;
  }
  if (too_far && !space.sparse) {
    clamp_cells(out + kTileRows, space.n_features * kTileRows);
    simd::ops().squared_norms(out + kTileRows, space.n_features, out);
  }
  return {rows, out};
}

void Packer::pack_dense(const Space& space, const Rows& rows, float* out) {
  const simd::Ops& ops = simd::ops();
  const Index width = space.n_features;
  const double* origin = space.origin.empty() ? nullptr : space.origin.data();
  const double scale = row_scale(space);
  double* wide = wide_.reserve(width);
  float* four_rows = narrow_.reserve(4 * width);
  for (Index row = 0; row < kTileRows; ++row) {
    float* cells = four_rows + (row % 4 * width);
    if (row < rows.n_samples()) {
      rows.read(row, wide);
      ops.narrow(wide, origin, scale, width, cells);
    } else {
      std::fill_n(cells, width, 0.F);
    }
    if (row % 4 == 3) ops.interleave(four_rows, width, out + kTileRows + row - 3);
  }
  ops.squared_norms(out + kTileRows, width, out);
}

void Packer::pack_sparse(const Space& space, const Rows& rows, float* out) {
  std::fill_n(out, kTileRows, 0.F);
  for (Index row = 0; row < rows.n_samples(); ++row) {
    sparse_.read(rows, row, row_scale(space));
    double norm = 0;
    for (const double value : sparse_.values) norm += value * value;
    out[row] = static_cast<float>(norm);
  }
}

}  // namespace arpal
