#include "check.hpp"
#include "samples.hpp"

using namespace tests;

TEST(kernels_equal_their_formulas_at_widths_around_every_vector_size) {
  for (const Index width : {1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33, 130}) {
    const Sample sample(19, width);
    for (const KernelType type : {KernelType::linear, KernelType::rbf, KernelType::poly,
                                  KernelType::sigmoid, KernelType::tanimoto}) {
      for (const Rows& rows : {sample.dense(), sample.bytes(), sample.sparse()}) {
        const Space space{sample.space(type).kernel, width, rows.is_sparse(), {}};
        std::vector<float> values(19 * 7);
        kernel_matrix(space, rows, rows.slice(0, 7), values);
        for (Index at = 0; at < std::ssize(values); ++at) {
          // Single precision, with a few roundings after the products.
          CHECK(close(values[at], sample.kernel(space.kernel, at / 7, at % 7), 1e-5));
        }
      }
    }
  }
}

TEST(strides_selections_and_half_precision_read_the_cells_meant) {
  const std::vector<std::uint16_t> by_column{0x3C00, 0x4000, 0xB800, 0x0001};  // 1, 2, -0.5, 2^-24
  const std::vector<Index> ids{1, 0};
  const std::vector<double> weights{3, 1};
  const Rows rows = Rows::dense(by_column.data(), Dtype::float16, 2, 2, 2, 4);
  std::vector<double> row(2);
  rows.read(0, row.data());
  CHECK(row == std::vector{1.0, -0.5});
  rows.select(ids).scaled(weights).read(0, row.data());
  CHECK(row == std::vector{6.0, 0x1p-24});
}

TEST(equal_rows_hash_alike_in_any_storage) {
  const Sample sample(50, 21);
  std::vector<std::uint64_t> dense(50), bytes(50), sparse(50);
  profile(sample.dense(), dense);
  profile(sample.bytes(), bytes);
  profile(sample.sparse(), sparse);
  CHECK(dense == bytes && dense == sparse && dense[0] != dense[1]);
}
