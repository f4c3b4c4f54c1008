#include "arrays.hpp"

namespace arpal::python {
namespace {

unsigned long main_thread = 0;

// Python delivers signals to the main thread only, so no other needs to take the GIL.
void raise_pending_signal() {
  if (PyThread_get_thread_ident() != main_thread) return;
  const py::gil_scoped_acquire gil;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

}  // namespace

PYBIND11_MODULE(_core, module) {
  main_thread =
      py::module_::import("threading").attr("main_thread")().attr("ident").cast<unsigned long>();
  set_interrupt_hook(raise_pending_signal);
  module.def("simd_targets", simd_targets);
  module.def("simd_target", simd_target);
  module.def("set_simd_target", set_simd_target);
  module.def("release_freed_memory", release_freed_memory);
  bind_rows(module);
  bind_models(module);
  bind_refits(module);
  bind_scans(module);
  bind_pca(module);
  bind_products(module);
}

}  // namespace arpal::python
