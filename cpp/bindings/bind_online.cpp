#include <mutex>

#include "bindings/convert.hpp"
#include "online/box_weights.hpp"

namespace sigmapath::bindings {
namespace {

// A learner is not for sharing between threads, but sharing one must not corrupt memory.
class LockedBoxWeights {
 public:
  LockedBoxWeights(const Array<double>& cells, const Array<double>& losses)
      : weights_(table(cells), flat(losses)) {}

  void add(const Array<double>& boxes, const Array<double>& losses) {
    for_each(table(boxes), [&](Index i, Box box) { weights_.add(box, losses.data()[i]); });
  }

  Array<double> log_masses(double step, const Array<double>& boxes) {
    std::vector<double> masses(boxes.shape(0));
    for_each(table(boxes), [&](Index i, Box box) {
      weights_.set_step(step);
      masses[i] = weights_.log_mass(box);
    });
    return to_numpy(std::move(masses));
  }

  Array<double> leaf_at(double step, double share) {
    return to_numpy(released(1, [&](const Context&) {
      const std::lock_guard lock(mutex_);
      weights_.set_step(step);
      return weights_.leaf_at(share);
    }));
  }

  double loss_at(const Array<double>& point) {
    const std::lock_guard lock(mutex_);
    return weights_.loss_at(flat(point));
  }

 private:
  template <class Task>
  void for_each(TableView<double> boxes, Task task) {
    released(1, [&](const Context& context) {
      context.each(boxes.rows, [&](Index i) {
        const std::lock_guard lock(mutex_);
        task(i, Box(boxes[i], boxes.cols));
      });
    });
  }

  BoxWeights weights_;
  std::mutex mutex_;
};

}  // namespace

void bind_online(py::module_& module) {
  py::class_<LockedBoxWeights>(module, "BoxWeights", py::module_local())
      .def(py::init<const Array<double>&, const Array<double>&>())
      .def("add", &LockedBoxWeights::add)
      .def("log_masses", &LockedBoxWeights::log_masses)
      .def("leaf_at", &LockedBoxWeights::leaf_at)
      .def("loss_at", &LockedBoxWeights::loss_at);
}

}  // namespace sigmapath::bindings
