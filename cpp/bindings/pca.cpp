#include "arrays.hpp"

namespace arpal::python {

void bind_pca(py::module_& module) {
  py::class_<IncrementalPca> pca(module, "IncrementalPca");
  pca.def(py::init())
      .def_readwrite("sketch_rank", &IncrementalPca::sketch_rank)
      .def_readwrite("n_samples", &IncrementalPca::n_samples)
      .def_readonly_static("EXACT_FEATURES", &IncrementalPca::kExactFeatures)
      .def("partial_fit",
           [](IncrementalPca& self, const OwnedRows& rows, int n_threads) {
             without_gil([&] { self.partial_fit(rows.rows, n_threads); });
           })
      .def("components", [](const IncrementalPca& self, Index max_components, double share) {
        const Components found =
            without_gil([&] { return self.components(max_components, share); });
        return std::pair(
            array_of(found.axes).reshape({std::ssize(found.variance), std::ssize(self.mean)}),
            array_of(found.variance));
      });
  def_array(pca, "mean", &IncrementalPca::mean);
  def_array(pca, "squared_deviations", &IncrementalPca::squared_deviations);
  def_array(pca, "summary", &IncrementalPca::summary);

  module.def("project", [](const OwnedRows& rows, const Array<double>& mean, const OwnedRows& axes,
                           int n_threads) {
    const auto centre = span_of(mean);
    return filled_array({rows.rows.n_samples(), axes.rows.n_samples()},
                        [&](auto out) { project(rows.rows, centre, axes.rows, out, n_threads); });
  });
}

}  // namespace arpal::python
