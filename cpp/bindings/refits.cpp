// SVMs beside the learner's own: trial refits, and fits on a given kernel matrix.
#include "arrays.hpp"

namespace arpal::python {
namespace {

py::tuple try_labels(IncrementalSvm& svm, const OwnedRows& candidates, const Array<Index>& rows,
                     const Array<int>& codes, const Array<int>& rivals, const Array<double>& costs,
                     const OwnedRows& probes) {
  if (codes.size() != rows.size() || rivals.size() != rows.size() || costs.size() != rows.size()) {
    throw py::value_error("each trial needs a row, a class, a rival and a cost");
  }
  std::vector<Trial> trials;
  trials.reserve(rows.size());
  for (Index i = 0; i < rows.size(); ++i) {
    trials.push_back({rows.data()[i], codes.data()[i], rivals.data()[i], costs.data()[i]});
  }
  const TrialResults results =
      without_gil([&] { return svm.try_labels(candidates.rows, trials, probes.rows); });
  const std::vector<Index> shape{rows.size(), probes.rows.n_samples()};
  return py::make_tuple(array_of(results.objectives), array_of(results.own_values),
                        array_of(results.added_errors),
                        array_of(results.probe_values).reshape(shape));
}

py::tuple fit_problems(const Array<float>& gram, const Array<Index>& starts,
                       const Array<Index>& rows, const Array<double>& bounds,
                       const Array<double>& start, const SolverOptions& options) {
  const Index size = gram.shape(0);
  const auto values = span_of(gram);
  const BinaryProblems problems{span_of(starts), span_of(rows), span_of(bounds)};
  std::vector<double> coef = vector_of(start);
  const auto biases =
      without_gil([&] { return fit_on_gram(values, size, problems, coef, options); });
  return py::make_tuple(array_of(coef), array_of(biases));
}

}  // namespace

void bind_refits(py::module_& module) {
  module.def("try_labels", try_labels);
  module.def("fit_on_gram", fit_problems);
}

}  // namespace arpal::python
