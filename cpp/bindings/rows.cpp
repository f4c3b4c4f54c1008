// Pools, and what needs no model: profiles, kernels and neighbours.
#include "arrays.hpp"

namespace arpal::python {
namespace {

Dtype dtype_of(const py::array& array) {
  for (const auto& [name, dtype] : {std::pair{"float32", Dtype::float32},
                                    {"float64", Dtype::float64},
                                    {"uint8", Dtype::uint8},
                                    {"float16", Dtype::float16}}) {
    if (array.dtype().equal(py::dtype(name))) return dtype;
  }
  throw py::type_error("X must hold float16, float32, float64 or uint8 in native byte order");
}

OwnedRows dense_rows(const py::array& values) {
  if (values.ndim() != 2) throw py::value_error("X must have two dimensions");
  return {Rows::dense(values.data(), dtype_of(values), values.shape(0), values.shape(1),
                      values.strides(0), values.strides(1)),
          py::make_tuple(values)};
}

OwnedRows csr_rows(const py::array& values, const Array<std::int32_t>& columns,
                   const Array<Index>& row_starts, Index n_features) {
  if (values.size() != columns.size() || (values.flags() & py::array::c_style) == 0) {
    throw py::value_error("X needs one contiguous value per sparse index");
  }
  return {
      Rows::csr(values.data(), dtype_of(values), span_of(columns), span_of(row_starts), n_features),
      py::make_tuple(values, columns, row_starts)};
}

void bind_kernels(py::module_& module) {
  py::enum_<KernelType>(module, "KernelType")
      .value("linear", KernelType::linear)
      .value("rbf", KernelType::rbf)
      .value("poly", KernelType::poly)
      .value("sigmoid", KernelType::sigmoid)
      .value("tanimoto", KernelType::tanimoto);

  py::class_<Kernel>(module, "Kernel")
      .def(py::init<KernelType, double, double, int>(), py::arg("type"), py::arg("gamma") = 1.0,
           py::arg("coef0") = 0.0, py::arg("degree") = 3)
      .def_readonly("type", &Kernel::type)
      .def_readonly("gamma", &Kernel::gamma)
      .def_readonly("coef0", &Kernel::coef0)
      .def_readonly("degree", &Kernel::degree);

  py::class_<Space>(module, "Space")
      .def(py::init(
          [](const Kernel& kernel, Index n_features, bool sparse, const Array<double>& origin) {
            if (origin.size() != 0 && (sparse || origin.size() != n_features)) {
              throw py::value_error("the origin needs a dense space and one value per feature");
            }
            return Space{kernel, n_features, sparse, vector_of(origin)};
          }))
      .def_static("around", &Space::around)
      .def_readonly("kernel", &Space::kernel)
      .def_readonly("n_features", &Space::n_features)
      .def_readonly("sparse", &Space::sparse)
      .def_property_readonly("origin", [](const Space& self) { return array_of(self.origin); });

  module.def("kernel_matrix",
             [](const Space& space, const OwnedRows& a, const OwnedRows& b, int n_threads) {
               return filled_array({a.rows.n_samples(), b.rows.n_samples()}, [&](auto out) {
                 kernel_matrix(space, a.rows, b.rows, out, n_threads);
               });
             });
}

}  // namespace

void bind_rows(py::module_& module) {
  py::class_<OwnedRows>(module, "Rows")
      .def_static("dense", dense_rows)
      .def_static("csr", csr_rows)
      .def("select",
           [](const OwnedRows& self, const Array<Index>& ids) {
             // A copy, so that the caller cannot change ids that were checked.
             const Array<Index> own(ids.size(), ids.data());
             return OwnedRows{self.rows.select(span_of(own)), py::make_tuple(self.owners, own)};
           })
      .def("scaled",
           [](const OwnedRows& self, const Array<double>& weights) {
             return OwnedRows{self.rows.scaled(span_of(weights)),
                              py::make_tuple(self.owners, weights)};
           })
      .def("slice",
           [](const OwnedRows& self, Index first, Index count) {
             return OwnedRows{self.rows.slice(first, count), self.owners};
           })
      .def("__len__", [](const OwnedRows& self) { return self.rows.n_samples(); });

  py::class_<Profile>(module, "Profile")
      .def(py::init([](const Array<double>& mean, const Array<double>& variance,
                       double max_squared_norm, Index longest_row) {
        if (mean.size() != variance.size()) throw py::value_error("need one variance per mean");
        return Profile{false, vector_of(mean), vector_of(variance), max_squared_norm, longest_row};
      }))
      .def_readonly("sparse", &Profile::sparse)
      .def_readonly("max_squared_norm", &Profile::max_squared_norm)
      .def_readonly("longest_row", &Profile::longest_row)
      .def_property_readonly("mean", [](const Profile& self) { return array_of(self.mean); })
      .def_property_readonly("variance",
                             [](const Profile& self) { return array_of(self.variance); });

  module.def("profile", [](const OwnedRows& rows, bool with_hashes, int n_threads) {
    Array<std::uint64_t> hashes(with_hashes ? rows.rows.n_samples() : 0);
    const std::span<std::uint64_t> out(hashes.mutable_data(), hashes.size());
    return std::pair(without_gil([&] { return profile(rows.rows, out, n_threads); }), hashes);
  });

  module.def("nearest_neighbours",
             [](const OwnedRows& queries, const OwnedRows& references, Index k, int n_threads) {
               const Neighbours found = without_gil(
                   [&] { return nearest_neighbours(queries.rows, references.rows, k, n_threads); });
               const std::vector<Index> shape{queries.rows.n_samples(), k};
               return std::pair(array_of(found.positions).reshape(shape),
                                array_of(found.squared_distances).reshape(shape));
             });
  bind_kernels(module);
}

}  // namespace arpal::python
