#include <atomic>
#include <memory>
#include <optional>
#include <stdexcept>
#include <vector>

#include "bindings/released.hpp"

namespace sigmapath::bindings {
namespace {

namespace py = pybind11;

constexpr char kCancelled[] = "the task was cancelled";

// Signals reach only Python's main thread. This stops the calls that others make inside `with`.
struct Cancellation {
  std::atomic<bool> requested = false;
};

thread_local std::vector<std::shared_ptr<Cancellation>> watched;

void throw_if_cancelled() {
  for (const auto& cancellation : watched) {
    if (cancellation->requested) throw std::runtime_error(kCancelled);
  }
}

// Before 3.14, an exiting interpreter ends a daemon thread that asks for the GIL by unwinding its
// stack, and C++ aborts if that passes a destructor. The thread waits for the exit here instead.
// `call` must use only Python's C interface, which throws nothing.
template <class Call>
PYBIND11_NOINLINE void wait_if_ended(Call call) {
  struct Wait {
    ~Wait() {
      while (unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
    }
    bool unwinding = true;
  } wait;
  call();
  wait.unwinding = false;
}

void take_gil(PyThreadState* state) {
  wait_if_ended([&] { PyEval_RestoreThread(state); });
}

}  // namespace

Released::Released() {
  throw_if_cancelled();
  state_ = PyEval_SaveThread();
}

Released::~Released() { take_gil(state_); }

void Released::poll() {
  throw_if_cancelled();
  take_gil(state_);
  std::optional<py::error_already_set> error;
  if (PyErr_CheckSignals() != 0) error.emplace();
  PyEval_SaveThread();
  if (error) throw *error;
}

Acquired::Acquired() {
  wait_if_ended([&] { state_ = PyGILState_Ensure(); });
}

Acquired::~Acquired() { PyGILState_Release(state_); }

py::object Acquired::call(const py::function& function, const py::tuple& arguments) const {
  PyObject* result = nullptr;
  wait_if_ended([&] { result = PyObject_CallObject(function.ptr(), arguments.ptr()); });
  if (!result) throw py::error_already_set();
  return py::reinterpret_steal<py::object>(result);
}

void bind_cancellation(py::module_& module) {
  py::class_<Cancellation, std::shared_ptr<Cancellation>>(module, "Cancellation",
                                                          py::module_local())
      .def(py::init())
      .def("request", [](Cancellation& self) { self.requested = true; })
      .def("__enter__",
           [](const std::shared_ptr<Cancellation>& self) {
             if (self->requested) throw std::runtime_error(kCancelled);
             watched.push_back(self);
           })
      .def("__exit__", [](const Cancellation&, const py::args&) { watched.pop_back(); });
}

}  // namespace sigmapath::bindings
