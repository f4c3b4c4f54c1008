// Scoring rows and picking the best.
#include "arrays.hpp"

namespace arpal::python {
namespace {

template <class T>
Array<Index> top_q_of(const py::array_t<T, py::array::c_style>& scores, Index q) {
  const std::span<const T> values(scores.data(), scores.size());
  return array_of(without_gil([&] { return top_q(values, q); }));
}

struct OwnedScanner {
  OwnedRows rows;
  Scanner scanner{rows.rows};
};

}  // namespace

void bind_scans(py::module_& module) {
  module.def("top_q", top_q_of<float>, py::arg("scores").noconvert(), py::arg("q"));
  module.def("top_q", top_q_of<double>, py::arg("scores").noconvert(), py::arg("q"));

  py::enum_<Score::Kind>(module, "ScoreKind")
      .value("margin", Score::Kind::margin)
      .value("confidence", Score::Kind::confidence)
      .value("negated_entropy", Score::Kind::negated_entropy)
      .value("relevance", Score::Kind::relevance)
      .value("irrelevance", Score::Kind::irrelevance);
  py::class_<Score>(module, "Score").def(py::init<Score::Kind, int>());
  py::enum_<Output>(module, "Output")
      .value("pair_values", Output::pair_values)
      .value("class_scores", Output::class_scores)
      .value("soft_votes", Output::soft_votes)
      .value("winner", Output::winner);

  py::class_<OwnedScanner>(module, "Scanner")
      .def(py::init<OwnedRows>())
      .def("top",
           [](OwnedScanner& self, const Model& model, Score score, Index q,
              const Array<bool>& eligible, Index cache_bytes, int n_threads) {
             const auto mask = span_of(eligible);
             const Shortlist best = without_gil(
                 [&] { return self.scanner.top(model, score, q, mask, {cache_bytes, n_threads}); });
             return std::pair(array_of(best.positions), array_of(best.scores));
           })
      .def("top_set",
           [](OwnedScanner& self, const Model& model, Score score, Index q,
              const Array<bool>& eligible, Index cache_bytes, int n_threads) {
             const auto mask = span_of(eligible);
             return array_of(without_gil([&] {
               return self.scanner.top_set(model, score, q, mask, {cache_bytes, n_threads});
             }));
           })
      .def("scores",
           [](OwnedScanner& self, const Model& model, Score score, Index cache_bytes,
              int n_threads) {
             return filled_array({self.rows.rows.n_samples()}, [&](auto out) {
               self.scanner.scores(model, score, out, {cache_bytes, n_threads});
             });
           })
      .def("evaluate",
           [](OwnedScanner& self, const Model& model, Output output, Index cache_bytes,
              int n_threads) {
             return filled_array(
                 {self.rows.rows.n_samples(), n_columns(model, output)}, [&](auto out) {
                   self.scanner.evaluate(model, output, out, {cache_bytes, n_threads});
                 });
           })
      .def_property_readonly("cached_bytes",
                             [](const OwnedScanner& self) { return self.scanner.cached_bytes(); });
}

}  // namespace arpal::python
