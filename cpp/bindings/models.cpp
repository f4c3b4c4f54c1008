// Models, the solvers that make them, and their similarity.
#include "arrays.hpp"

namespace arpal::python {
namespace {

void bind_model(py::module_& module) {
  py::class_<Dual> dual(module, "Dual");
  dual.def(py::init());
  def_array(dual, "classes", &Dual::classes);
  def_array(dual, "n_support", &Dual::n_support);
  def_array(dual, "coef", &Dual::coef);
  def_array(dual, "bias", &Dual::bias);

  py::class_<Model>(module, "Model")
      .def(py::init([](const Space& space, const OwnedRows& support_vectors, const Dual& parts) {
        return without_gil([&] { return Model(space, support_vectors.rows, parts); });
      }))
      .def_property_readonly("space", &Model::space)
      .def_property_readonly("classes", &Model::classes)
      .def("support_ids", [](const Model& self) { return array_of(self.support_ids()); })
      .def("dual", &Model::dual)
      .def("reordered", &Model::reordered);

  const py::call_guard<py::gil_scoped_release> released;
  py::class_<ModelProjector>(module, "ModelProjector")
      .def(py::init<const Model&>())
      .def("inner_product", &ModelProjector::inner_product, released);
  module.def("cosine", cosine);
  module.def("model_similarity", model_similarity, released);
}

void bind_incremental_svm(py::module_& module) {
  using State = IncrementalSvm::State;
  py::class_<State> state(module, "SvmState");
  state.def(py::init()).def_readwrite("dual", &State::dual);
  def_array(state, "ids", &State::ids);
  def_array(state, "classes", &State::classes);
  def_array(state, "costs", &State::costs);
  def_array(state, "support_ids", &State::support_ids);
  def_array(state, "squared_norms", &State::squared_norms);

  py::class_<IncrementalSvm>(module, "IncrementalSvm")
      .def(py::init<Space, const SolverOptions&>())
      .def("missing",
           [](const IncrementalSvm& self, const Array<Index>& ids, const Array<int>& classes,
              const Array<double>& costs) {
             return array_of(self.missing({span_of(ids), span_of(classes), span_of(costs)}));
           })
      .def("update_with",
           [](IncrementalSvm& self, const OwnedRows& rows, const Array<Index>& ids,
              const Array<int>& classes, const Array<double>& costs) {
             const Labels labels{span_of(ids), span_of(classes), span_of(costs)};
             without_gil([&] { self.update_with(rows.rows, labels); });
           })
      .def("restore",
           [](IncrementalSvm& self, const OwnedRows& rows, const State& saved) {
             without_gil([&] { self.restore(rows.rows, saved); });
           })
      .def("state", &IncrementalSvm::state)
      .def("model", &IncrementalSvm::model)
      .def_property_readonly("squared_norm", &IncrementalSvm::squared_norm)
      .def_property_readonly("converged", &IncrementalSvm::converged)
      .def_property_readonly("n_iterations", &IncrementalSvm::n_iterations)
      .def("set_cache_bytes", &IncrementalSvm::set_cache_bytes)
      .def_property_readonly("bytes", &IncrementalSvm::bytes);
}

}  // namespace

void bind_models(py::module_& module) {
  module.attr("MAX_CLASSES") = kMaxClasses;
  module.attr("MAX_FEATURES") = kMaxFeatures;
  bind_model(module);

  py::class_<SolverOptions>(module, "SolverOptions")
      .def(py::init<double, Index, Index, int>(), py::arg("tolerance"), py::arg("max_iterations"),
           py::arg("cache_bytes"), py::arg("n_threads"));
  py::enum_<Solver>(module, "Solver")
      .value("auto", Solver::automatic)
      .value("libsvm", Solver::libsvm)
      .value("incremental", Solver::incremental);
  module.def("fit", [](const Space& space, const OwnedRows& rows, const Array<int>& classes,
                       const Array<double>& costs, Solver solver, const SolverOptions& options) {
    const auto codes = span_of(classes);
    const auto row_costs = span_of(costs);
    const Fit result =
        without_gil([&] { return fit(space, rows.rows, codes, row_costs, solver, options); });
    return std::tuple(result.model, result.converged, result.n_iterations, result.squared_norm);
  });
  bind_incremental_svm(module);
}

}  // namespace arpal::python
