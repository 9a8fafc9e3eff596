// Calls into the core that release the GIL, and stop on Ctrl-C or when their task is cancelled.
#pragma once

#include <pybind11/pybind11.h>

#include "support/context.hpp"

namespace sigmapath::bindings {

// Releases the GIL while it lives.
class Released {
 public:
  Released();
  Released(const Released&) = delete;
  ~Released();
  // Throws if the call should stop.
  void poll();

 private:
  PyThreadState* state_;
};

// Holds the GIL while it lives, on any thread, so that the core can call back into Python.
class Acquired {
 public:
  Acquired();
  Acquired(const Acquired&) = delete;
  ~Acquired();
  pybind11::object call(const pybind11::function& function, const pybind11::tuple& arguments) const;

 private:
  PyGILState_STATE state_;
};

// Runs work(context) without the GIL.
template <class Work>
auto released(int threads, Work work) {
  Released gil;
  Interrupt interrupt([&gil] { gil.poll(); });
  return work(Context(threads, interrupt));
}

void bind_cancellation(pybind11::module_& module);

}  // namespace sigmapath::bindings
