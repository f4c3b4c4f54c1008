// What is learned from rows alone: principal components and neighbours.
#include <algorithm>

#include "check.hpp"
#include "samples.hpp"

using namespace tests;

TEST(projections_are_uncorrelated_and_hold_all_the_variance) {
  // The wider sample is sketched, which is exact for so few rows.
  for (const Index width : {Index{17}, IncrementalPca::kExactFeatures + 1}) {
    constexpr Index kRows = 24;
    const Sample sample(kRows, width);
    IncrementalPca pca;
    pca.partial_fit(sample.dense().slice(0, 9));
    pca.partial_fit(sample.sparse().slice(9, kRows - 9));
    const Components components = pca.components(std::min(width, kRows - 1));
    const Index n_axes = std::ssize(components.variance);
    std::vector<float> projected(kRows * n_axes);
    const Rows axes = Rows::dense(components.axes.data(), Dtype::float64, n_axes, width);
    Projection(pca.mean, axes).apply(sample.bytes(), projected);
    double unexplained = 0;
    for (const double variance : profile(sample.dense()).variance) {
      unexplained += variance * kRows / (kRows - 1);
    }
    const double tolerance = 1e-4 * components.variance[0];
    for (Index a = 0; a < n_axes; ++a) {
      unexplained -= components.variance[a];
      for (Index b = 0; b < n_axes; ++b) {
        double covariance = 0;
        for (Index row = 0; row < kRows; ++row) {
          covariance += projected[(row * n_axes) + a] * projected[(row * n_axes) + b] / (kRows - 1);
        }
        CHECK(close(covariance - (a == b ? components.variance[a] : 0), 0, tolerance));
      }
    }
    CHECK(close(unexplained, 0, tolerance));
  }
}

TEST(neighbours_are_the_nearest_rows) {
  const Sample sample(300, 10);
  const Neighbours found = nearest_neighbours(sample.dense().slice(0, 21), sample.bytes(), 5);
  const auto distance = [&](Index a, Index b) {
    const Kernel dot{.type = KernelType::linear};
    return sample.kernel(dot, a, a) + sample.kernel(dot, b, b) - (2 * sample.kernel(dot, a, b));
  };
  for (Index query = 0; query < 21; ++query) {
    std::vector<double> distances(300);
    for (Index row = 0; row < 300; ++row) distances[row] = distance(query, row);
    std::sort(distances.begin(), distances.end());
    for (Index rank = 0; rank < 5; ++rank) {
      CHECK(distance(query, found.positions[(query * 5) + rank]) == distances[rank]);
    }
  }
}
