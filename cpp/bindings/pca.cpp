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
      .def("components",
           [](const IncrementalPca& self, Index max_components, double share, int n_threads) {
             const Components found =
                 without_gil([&] { return self.components(max_components, share, n_threads); });
             return std::pair(
                 array_of(found.axes).reshape({std::ssize(found.variance), std::ssize(self.mean)}),
                 array_of(found.variance));
           });
  def_array(pca, "mean", &IncrementalPca::mean);
  def_array(pca, "squared_deviations", &IncrementalPca::squared_deviations);
  def_array(pca, "summary", &IncrementalPca::summary);

  py::class_<Projection>(module, "Projection")
      .def(py::init([](const Array<double>& mean, const OwnedRows& axes) {
        return Projection(span_of(mean), axes.rows);
      }))
      .def("apply", [](const Projection& self, const OwnedRows& rows, int n_threads) {
        return filled_array({rows.rows.n_samples(), self.n_axes()},
                            [&](auto out) { self.apply(rows.rows, out, n_threads); });
      });
}

}  // namespace arpal::python
