#include <cstring>

#include "arpal/pca.hpp"
#include "cells.hpp"
#include "require.hpp"
#include "sparse_block.hpp"

namespace arpal {
namespace {

// Below this width, reading rows one by one costs more than multiplying them.
constexpr Index kNarrowFeatures = 64;
constexpr Index kBlockRows = 240;
constexpr Index kBlockCells = 200'000;
// Waking a thread takes as long as projecting this many cells.
constexpr Index kSerialCells = 30'000;
constexpr Index kLine = Matrix<float>::kLine;

struct Scratch {
  Matrix<float> coordinates;
  Buffer<double> wide{};
  Buffer<float> cells{};
  SparseBlock sparse{};
};

// The columns that any axis uses, numbered in order. The others share the next number.
std::vector<std::int32_t> places_of(const Rows& axes) {
  std::vector<Index> starts;
  std::vector<std::int32_t> columns;
  axes.read_pattern(starts, columns);
  std::vector<std::int32_t> places(axes.n_features());
  for (const std::int32_t column : columns) places[column] = 1;
  const auto n_used = static_cast<std::int32_t>(std::ranges::count(places, 1));
  for (std::int32_t next = 0; std::int32_t& place : places) place = place == 1 ? next++ : n_used;
  return places;
}

}  // namespace

struct Projection::Impl {
  Impl(std::span<const double> centre, const Rows& axes)
      : width(axes.n_features()),
        mean(centre.begin(), centre.end()),
        places(axes.is_sparse() ? places_of(axes) : std::vector<std::int32_t>()),
        factors(places.empty() ? width : std::ranges::max(places) + 1, axes.n_samples()),
        offsets(1, axes.n_samples()) {
    require(std::ssize(mean) == width, "the mean and the axes differ in length");
    SparseRow axis;
    for (Index k = 0; k < axes.n_samples(); ++k) {
      axes.read(k, axis);
      double offset = 0;
      for (std::size_t i = 0; i < axis.columns.size(); ++i) {
        const Index column = axis.columns[i];
        factors.row(places.empty() ? column : places[column])[k] =
            static_cast<float>(axis.values[i]);
        offset -= mean[column] * axis.values[i];
      }
      offsets.row(0)[k] = static_cast<float>(offset);
    }
    for (Index row = 1; width < kNarrowFeatures && row < kBlockRows; ++row) {
      mean.insert(mean.end(), centre.begin(), centre.end());
    }
  }

  void multiply_sparse(const Rows& block, Scratch& scratch) const {
    scratch.sparse.read(block);
    if (!places.empty()) {
      for (std::int32_t& column : scratch.sparse.columns) column = places[column];
    }
    simd::SparseProduct product = scratch.sparse.times(factors, scratch.coordinates);
    product.first_terms = offsets.row(0);
    simd::ops().multiply_sparse(product);
  }

  void multiply_dense(const Rows& block, Scratch& scratch) const {
    const Index n_rows = block.n_samples();
    const Index stride = width < kNarrowFeatures ? width : round_up(width, 2 * kLine) + kLine;
    float* cells = scratch.cells.reserve(n_rows * stride);
    if (width < kNarrowFeatures) {
      block.read_cells(scratch.wide.reserve(n_rows * width));
      Rows::dense(scratch.wide.data(), Dtype::float64, 1, n_rows * width)
          .read(0, mean.data(), 1, cells);
    } else {
      for (Index row = 0; row < n_rows; ++row)
        block.read(row, mean.data(), 1, cells + (row * stride));
    }
    for (Index row = 0; !places.empty() && row < n_rows; ++row) gather(cells + (row * stride));
    scratch.coordinates.clear();
    simd::ops().multiply_floats({cells, stride, 1, factors.row(0), factors.stride(),
                                 scratch.coordinates.row(0), factors.stride(), n_rows,
                                 factors.n_rows(), factors.padded_columns()});
  }

  // Unused cells are summed into their one place, so that a NaN among them still shows.
  void gather(float* cells) const {
    const Index last = factors.n_rows() - 1;
    float rest = 0;
    for (Index column = 0; column < width; ++column) {
      if (places[column] == last) {
        rest += cells[column];
      } else {
        cells[places[column]] = cells[column];
      }
    }
    cells[last] = rest;
  }

  void apply(const Rows& block, Scratch& scratch, float* out) const {
    block.is_sparse() ? multiply_sparse(block, scratch) : multiply_dense(block, scratch);
    const Index n_axes = factors.n_columns();
    Eigen::Map<Matrix<float>::Cells> result(out, block.n_samples(), n_axes);
    for (Index row = 0; row < block.n_samples(); ++row) {
      // A copy of fixed size is far quicker, and the next row overwrites its surplus.
      if (n_axes < kLine && (row * n_axes) + kLine <= result.size()) {
        std::memcpy(out + (row * n_axes), scratch.coordinates.row(row), kLine * sizeof(float));
      } else {
        std::copy_n(scratch.coordinates.row(row), n_axes, out + (row * n_axes));
      }
    }
    if ((result * 0).sum() == 0) return;
    for (Index row = 0; row < block.n_samples(); ++row) {
      if (result.row(row).allFinite()) continue;
      check_cells(block, row);
      fail("X has values at row ", block.id(row), " that are too large to project; rescale them");
    }
  }

  Index width;
  std::vector<double> mean;          // Repeated for a whole block, if rows are narrow.
  std::vector<std::int32_t> places;  // Each feature's row in `factors`, if the axes are sparse.
  Matrix<float> factors;
  Matrix<float> offsets;
};

Projection::Projection(std::span<const double> mean, const Rows& axes)
    : impl_(std::make_shared<const Impl>(mean, axes)) {}

Index Projection::n_axes() const { return impl_->factors.n_columns(); }

void Projection::apply(const Rows& rows, std::span<float> out, int n_threads) const {
  require(rows.n_features() == impl_->width, "X has ", rows.n_features(),
          " features, but the model expects ", impl_->width);
  require(std::ssize(out) == rows.n_samples() * n_axes(), "the output has the wrong size");
  const Index fitting = round_up(ceil_div(kBlockCells, impl_->width), simd::kPanelRows);
  const Index step = std::min(rows.is_sparse() ? kBlockRows : fitting, kBlockRows);
  if (rows.n_samples() * impl_->width < kSerialCells) n_threads = 1;
  std::vector<Scratch> scratch;
  while (std::ssize(scratch) < n_workers(n_threads)) scratch.push_back({{step, n_axes()}});
  parallel_for(ceil_div(rows.n_samples(), step), n_threads, [&](Index task, int worker) {
    const Index first = task * step;
    impl_->apply(rows.slice(first, std::min(step, rows.n_samples() - first)), scratch[worker],
                 out.data() + (first * n_axes()));
  });
}

}  // namespace arpal
