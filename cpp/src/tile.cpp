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
  if (type == KernelType::linear || type == KernelType::tanimoto) return 1;
  // With no more digits than a float has, narrow rows can be scaled in single precision.
  int exponent = 0;
  const auto digits = static_cast<float>(std::frexp(std::sqrt(space.kernel.gamma), &exponent));
  return std::ldexp(static_cast<double>(digits), exponent);
}

double squared_norm_limit(const Kernel& kernel) {
  constexpr double kMaxValue = 1e29;
  if (kernel.type != KernelType::poly || kernel.degree == 0) return kMaxValue;
  return std::pow(kMaxValue, 1.0 / kernel.degree) - std::abs(kernel.coef0);
}

void ScaledRow::read(const Rows& rows, Index row, double scale) {
  rows.read(row, raw);
  values.resize(raw.values.size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = static_cast<float>(std::clamp<double>(raw.values[i] * scale, -kMaxCell, kMaxCell));
  }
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
  float* line_rows = narrow_.reserve(simd::kLineRows * width);
  for (Index first = 0; first < kTileRows; first += simd::kLineRows) {
    const Index count = std::clamp<Index>(rows.n_samples() - first, 0, simd::kLineRows);
    for (Index row = 0; row < count; ++row) {
      rows.read(first + row, origin, scale, line_rows + (row * width));
    }
    std::fill(line_rows + (count * width), line_rows + (simd::kLineRows * width), 0.F);
    ops.interleave(line_rows, width, out + kTileRows + first);
  }
  ops.squared_norms(out + kTileRows, width, out);
}

// The norms are summed by the dense loop, so that both storages give the same kernel values.
void Packer::pack_sparse(const Space& space, const Rows& rows, float* out) {
  const double scale = row_scale(space);
  stacked_.clear();
  for (Index row = 0; row < rows.n_samples(); ++row) {
    sparse_.read(rows, row, scale);
    stacked_.resize(std::max(stacked_.size(), sparse_.values.size() * kTileRows));
    for (std::size_t i = 0; i < sparse_.values.size(); ++i) {
      stacked_[(i * kTileRows) + row] = sparse_.values[i];
    }
  }
  simd::ops().squared_norms(stacked_.data(), std::ssize(stacked_) / kTileRows, out);
}

}  // namespace arpal
