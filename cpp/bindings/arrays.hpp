// NumPy arrays in and out, and the GIL.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <span>
#include <vector>

#include "arpal/arpal.hpp"

namespace arpal::python {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> span_of(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
std::vector<T> vector_of(const Array<T>& array) {
  return {array.data(), array.data() + array.size()};
}

template <class T>
Array<T> array_of(const std::vector<T>& values) {
  return Array<T>(std::ssize(values), values.data());
}

template <class Function>
auto without_gil(const Function& function) {
  const py::gil_scoped_release released;
  return function();
}

/// A new float32 array, which `fill` writes without the GIL.
template <class Fill>
Array<float> filled_array(const std::vector<Index>& shape, const Fill& fill) {
  Array<float> array(shape);
  const std::span<float> out(array.mutable_data(), array.size());
  without_gil([&] { fill(out); });
  return array;
}

/// Exposes a vector member as an array.
template <class Class, class T>
void def_array(py::class_<Class>& type, const char* name, std::vector<T> Class::* member) {
  type.def_property(
      name, [member](const Class& self) { return array_of(self.*member); },
      [member](Class& self, const Array<T>& values) { self.*member = vector_of(values); });
}

/// A view, with the Python objects that own its memory.
struct OwnedRows {
  Rows rows;
  py::tuple owners;
};

void bind_rows(py::module_& module);
void bind_models(py::module_& module);
void bind_refits(py::module_& module);
void bind_scans(py::module_& module);
void bind_pca(py::module_& module);
void bind_products(py::module_& module);

}  // namespace arpal::python
