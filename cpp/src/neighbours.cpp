#include "arpal/neighbours.hpp"

#include <array>
#include <bit>
#include <limits>

#include "centres.hpp"
#include "require.hpp"

namespace arpal {
namespace {

// References per pass, few enough that their distances to a tile stay in the first-level cache.
constexpr Index kChunk = 120;

// Keeps `distances` ascending, dropping its last entry.
void insert(std::span<float> distances, Index* positions, float distance, Index position) {
  Index place = std::ssize(distances) - 1;
  for (; place > 0 && distances[place - 1] > distance; --place) {
    distances[place] = distances[place - 1];
    positions[place] = positions[place - 1];
  }
  distances[place] = distance;
  positions[place] = position;
}

}  // namespace

Neighbours nearest_neighbours(const Rows& queries, const Rows& references, Index k, int n_threads) {
  require(0 < k && k <= references.n_samples(), "k must be between 1 and the ",
          references.n_samples(), " references, got ", k);
  const Profile shape = profile(references, {}, n_threads);
  double variance = 0;
  for (const double column : shape.variance) variance += column;
  const double gamma = variance > 1e-200 ? 1 / variance : 1;
  const Space space = Space::around({KernelType::rbf, gamma}, shape);

  // Each sparse chunk has a table as long as a row, so there is just one.
  const Index chunk_rows = space.sparse ? references.n_samples() : kChunk;
  std::vector<Centres> chunks;
  for (Index first = 0; first < references.n_samples(); first += chunk_rows) {
    chunks.emplace_back(
        space, references.slice(first, std::min(chunk_rows, references.n_samples() - first)), 1);
  }

  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  Neighbours result{std::vector<Index>(queries.n_samples() * k),
                    std::vector<float>(queries.n_samples() * k, kInfinity)};
  parallel_for(n_tiles(queries), n_threads, [&](Index index, int) {
    Packer packer;
    const Tile tile = packer.pack(space, tile_rows(queries, index));
    const Buffer<float> dots(chunk_rows * kTileRows);
    float* distances = &result.squared_distances[index * kTileRows * k];
    Index* positions = &result.positions[index * kTileRows * k];
    // Until the end, distances lack the query's own norm, which does not affect their order.
    std::array<float, kTileRows> worst;
    worst.fill(-kInfinity);
    std::fill_n(worst.begin(), tile.rows.n_samples(), kInfinity);
    Index position = 0;
    for (const Centres& chunk : chunks) {
      chunk.dots(tile, dots.data());
      for (Index centre = 0; centre < chunk.size(); ++centre, ++position) {
        const float* products = dots.data() + (centre * kTileRows);
        const float norm = chunk.norms()[centre];
        std::uint32_t closer = simd::ops().lanes_closer(products, norm, worst.data());
        for (; closer != 0; closer &= closer - 1) {
          const Index row = std::countr_zero(closer);
          const std::span<float> best(distances + (row * k), k);
          insert(best, positions + (row * k), norm - (2 * products[row]), position);
          worst[row] = best.back();
        }
      }
    }
    for (Index i = 0; i < tile.rows.n_samples() * k; ++i) {
      distances[i] = static_cast<float>(std::max(0.F, distances[i] + tile.norms()[i / k]) / gamma);
    }
  });
  return result;
}

}  // namespace arpal
