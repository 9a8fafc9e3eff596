// Built once for each instruction set. The Python layer validates every argument first.
#include "bindings/convert.hpp"

PYBIND11_MODULE(SIGMAPATH_MODULE, module, pybind11::mod_gil_not_used()) {
  sigmapath::bindings::bind_cancellation(module);
  sigmapath::bindings::bind_online(module);
  sigmapath::bindings::bind_neighbors(module);
  sigmapath::bindings::bind_graph(module);
  sigmapath::bindings::bind_solver(module);
  sigmapath::bindings::bind_labelers(module);
  sigmapath::bindings::bind_models(module);
}
