#include "scatter.hpp"

#include <cstring>

#include "arpal/profile.hpp"
#include "sparse_block.hpp"
#include "tile.hpp"

namespace arpal {
namespace {

using simd::kPanelRows;

constexpr Index kNarrowFeatures = 32;
// Rows summed in single precision before the sum is added in double.
constexpr Index kBlockRows = 256;
constexpr Index kBlocksPerPass = 8;
// The pool's inner loop with the roles swapped: lanes are features, and the sum runs over rows.
constexpr Index kBandPanels = 8;
constexpr Index kBandFeatures = kBandPanels * kPanelRows;

// Rows of a pass, shifted and scaled, stored [block][tile of features][row][kTileRows].
class Pass {
 public:
  explicit Pass(Index width)
      : width_(width),
        n_tiles_(ceil_div(width, kTileRows)),
        cells_(kBlocksPerPass * n_tiles_ * kBlockRows * kTileRows) {}

  void load(const Rows& rows, const std::vector<double>& origin, double scale, int n_threads) {
    n_rows_ = rows.n_samples();
    parallel_for(ceil_div(n_rows_, kBlockRows), n_threads, [&](Index block, int) {
      std::vector<float> cells(n_tiles_ * kTileRows);
      for (Index row = 0; row < block_size(block); ++row) {
        rows.read((block * kBlockRows) + row, origin.data(), scale, cells.data());
        for (Index index = 0; index < n_tiles_; ++index) {
          std::memcpy(tile(block, index) + (row * kTileRows), &cells[index * kTileRows],
                      kTileRows * sizeof(float));
        }
      }
    });
  }

  /// Adds the products of a band of features with all later ones to their rows of `sums`.
  void add_products(Index band, Matrix<double>& sums) const {
    const Index end = std::min(width_, (band + 1) * kBandFeatures);
    std::vector<Columns> panels(ceil_div(end - (band * kBandFeatures), kPanelRows));
    simd::ReadAhead nothing;
    float products[kPanelRows * kTileRows];
    for (Index block = 0; block * kBlockRows < n_rows_; ++block) {
      for (Index first = band * kBandFeatures; Columns& panel : panels) {
        gather(block, first, std::min<Index>(kPanelRows, end - first), panel);
        first += kPanelRows;
      }
      // Each tile meets all panels while it is in the nearest cache.
      for (Index index = panels[0].first / kTileRows; index < n_tiles_; ++index) {
        const Index start = index * kTileRows;
        for (const Columns& panel : panels) {
          if (panel.n_active == 0 || panel.first >= start + kTileRows) continue;
          simd::ops().dots(
              {panel.active, panel.values, panel.n_active, static_cast<int>(panel.size)},
              tile(block, index), nullptr, nothing, products);
          for (Index i = 0; i < panel.size; ++i) {
            simd::ops().add_scaled(products + (i * kTileRows), 1,
                                   std::min<Index>(kTileRows, width_ - start),
                                   sums.row(panel.first + i) + start);
          }
        }
      }
    }
  }

 private:
  // A few features of one block, on the rows where any of them is non-zero.
  struct Columns {
    Index first;
    Index size;
    Index n_active;
    std::int32_t active[kBlockRows];
    float values[kBlockRows * kPanelRows];
  };

  void gather(Index block, Index first, Index size, Columns& out) const {
    const float* columns[kPanelRows];
    for (Index i = 0; i < size; ++i) {
      columns[i] = tile(block, (first + i) / kTileRows) + ((first + i) % kTileRows);
    }
    Index n_active = 0;
    for (Index row = 0; row < block_size(block); ++row) {
      Index n_used = 0;
      for (Index i = 0; i < size; ++i) {
        out.values[(n_active * size) + i] = columns[i][row * kTileRows];
        n_used += static_cast<Index>(columns[i][row * kTileRows] != 0);
      }
      out.active[n_active] = static_cast<std::int32_t>(row);
      n_active += static_cast<Index>(n_used > 0);
    }
    out.first = first;
    out.size = size;
    out.n_active = n_active;
  }

  [[nodiscard]] Index block_size(Index block) const {
    return std::min(kBlockRows, n_rows_ - (block * kBlockRows));
  }
  [[nodiscard]] float* tile(Index block, Index index) const {
    return cells_.data() + (((block * n_tiles_) + index) * kBlockRows * kTileRows);
  }

  Index width_;
  Index n_tiles_;
  Index n_rows_ = 0;
  Buffer<float> cells_;
};

// Moves sums about an origin to the mean, which lies `offset` from it.
void recentre(Matrix<double>& sums, const Eigen::RowVectorXd& offset, Index n_samples) {
  for (Index i = 0, width = offset.size(); i < width; ++i) {
    sums.cells().row(i).tail(width - i) -=
        static_cast<double>(n_samples) * offset[i] * offset.tail(width - i);
  }
}

Matrix<double> dense_sums(const Rows& rows, const Profile& profile, int n_threads) {
  const Index width = rows.n_features();
  const std::vector<double> origin = profile.origin();
  // Near the top of float range, which leaves room for columns in far smaller units.
  const double scale = 0x1p30 * unit_scale(std::ranges::max(profile.variance));
  Matrix<double> sums(width, width);
  Pass pass(width);
  for (Index first = 0; first < rows.n_samples(); first += kBlocksPerPass * kBlockRows) {
    pass.load(rows.slice(first, std::min(kBlocksPerPass * kBlockRows, rows.n_samples() - first)),
              origin, scale, n_threads);
    parallel_for(ceil_div(width, kBandFeatures), n_threads,
                 [&](Index band, int) { pass.add_products(band, sums); });
  }
  sums.cells() = sums.cells() * (1 / scale) * (1 / scale);
  return sums;
}

Matrix<double> sparse_sums(const Rows& rows, const Profile& profile) {
  Matrix<double> sums(rows.n_features(), rows.n_features());
  SparseBlock block(profile.origin());
  for (Index first = 0; first < rows.n_samples(); first += kBlockRows) {
    checkpoint();
    block.read(rows.slice(first, std::min(kBlockRows, rows.n_samples() - first)));
    for (Index i = 0; const Index end : block.starts) {
      for (; i < end; ++i) {
        double* row = sums.row(block.columns[i]);
        const double value = block.values[i];
        for (Index j = i; j < end; ++j) row[block.columns[j]] += value * block.values[j];
      }
    }
  }
  return sums;
}

// In one pass and in double precision, about the first row. A last column of ones gives the mean.
Scatter narrow_scatter(const Rows& rows, int n_threads) {
  const Index width = rows.n_features();
  Eigen::RowVectorXd origin(width);
  rows.read(0, origin.data());
  // The parts depend on the size alone, so the sums do not depend on the thread count.
  const Index part_rows = std::max<Index>(4096, ceil_div(rows.n_samples(), 64));
  std::vector<Eigen::MatrixXd> parts(ceil_div(rows.n_samples(), part_rows));
  parallel_for(std::ssize(parts), n_threads, [&](Index part, int) {
    constexpr Index kRows = 128;
    const Matrix<double> sums(width + 1, width + 1);
    Matrix<double> block(kRows, width + 1);
    std::vector<double> cells(kRows * width);
    SparseBlock sparse;
    const Index end = std::min(rows.n_samples(), (part + 1) * part_rows);
    block.cells().col(width).setOnes();
    for (Index first = part * part_rows; first < end; first += kRows) {
      const Rows some = rows.slice(first, std::min(kRows, end - first));
      Eigen::Map<Matrix<double>::Cells> read(cells.data(), some.n_samples(), width);
      if (some.is_sparse()) {
        sparse.read(some);
        read.setZero();
        for (Index row = 0; row < some.n_samples(); ++row) {
          for (Index cell = sparse.starts[row]; cell < sparse.starts[row + 1]; ++cell) {
            read(row, sparse.columns[cell]) = sparse.values[cell];
          }
        }
      } else {
        some.read_cells(cells.data());
      }
      block.cells().topLeftCorner(some.n_samples(), width) = read.rowwise() - origin;
      add_product(block.cells().topRows(some.n_samples()).transpose(), block, sums, 1);
    }
    parts[part] = sums.cells();
  });
  for (std::size_t part = 1; part < parts.size(); ++part) parts[0] += parts[part];
  if (!(4 * (parts[0].trace() + origin.squaredNorm()) < kMaxMagnitude * kMaxMagnitude)) {
    profile(rows, {}, n_threads);
  }
  const Eigen::RowVectorXd offset = parts[0].row(width).head(width) / rows.n_samples();
  origin += offset;
  Scatter result{{origin.begin(), origin.end()},
                 Matrix<double>(parts[0].topLeftCorner(width, width))};
  recentre(result.sums, offset, rows.n_samples());
  return result;
}

}  // namespace

Scatter scatter_of(const Rows& rows, int n_threads) {
  const Index width = rows.n_features();
  if (width <= kNarrowFeatures) return narrow_scatter(rows, n_threads);
  const Profile found = profile(rows, {}, n_threads);
  // A product of two stored cells costs about as much as a hundred in dense vectors.
  const bool is_thin = 10 * rows.n_cells() < rows.n_samples() * width;
  Scatter result{found.mean,
                 is_thin ? sparse_sums(rows, found) : dense_sums(rows, found, n_threads)};
  recentre(result.sums, as_vector(found.mean) - as_vector(found.origin()), rows.n_samples());
  return result;
}

}  // namespace arpal
