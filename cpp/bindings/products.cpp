#include "arrays.hpp"

namespace arpal::python {

void bind_products(py::module_& module) {
  module.def("sparse_product", [](const Array<float>& values, const Array<std::int32_t>& columns,
                                  const Array<Index>& row_starts, const Array<float>& dense,
                                  int n_threads) {
    const SparseWeights weights{span_of(values), span_of(columns), span_of(row_starts)};
    const auto cells = span_of(dense);
    const Index width = dense.shape(1);
    return filled_array({row_starts.size() - 1, width},
                        [&](auto out) { sparse_product(weights, cells, width, out, n_threads); });
  });

  module.def("matern", [](const Array<float>& products, const Array<float>& own_norms,
                          const Array<float>& other_norms, float linear, float constant,
                          bool with_decays) {
    Array<float> decays({with_decays ? own_norms.size() : 0, other_norms.size()});
    const std::span<float> decay_cells(decays.mutable_data(), decays.size());
    const auto values = filled_array({own_norms.size(), other_norms.size()}, [&](auto out) {
      matern(span_of(products), span_of(own_norms), span_of(other_norms), linear, constant, out,
             decay_cells);
    });
    return std::pair(values, decays);
  });
}

}  // namespace arpal::python
