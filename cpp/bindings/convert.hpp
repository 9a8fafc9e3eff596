// NumPy arrays in and out.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>

#include "bindings/released.hpp"
#include "neighbors/points.hpp"
#include "support/arrays.hpp"

namespace sigmapath::bindings {

namespace py = pybind11;

template <class T>
using Array = py::array_t<T, py::array::c_style | py::array::forcecast>;

template <class T>
std::span<const T> flat(const Array<T>& array) {
  return {array.data(), static_cast<std::size_t>(array.size())};
}

template <class T>
TableView<T> table(const Array<T>& array) {
  return {array.data(), array.shape(0), array.shape(1)};
}

// Holds dense rows, which stay float32 if they are.
struct Rows {
  explicit Rows(const py::array& rows)
      : array(py::isinstance<py::array_t<float>>(rows) ? py::array(Array<float>(rows))
                                                       : py::array(Array<double>(rows))),
        points(array.itemsize() == 4 ? Points(table(Array<float>(array)))
                                     : Points(table(Array<double>(array)))) {}

  py::array array;
  Points points;
};

// Holds the arrays of a SciPy CSR matrix.
struct Csr {
  explicit Csr(const py::object& matrix)
      : start(matrix.attr("indptr")), target(matrix.attr("indices")), value(matrix.attr("data")) {}
  SparseView view() const { return {flat(start), flat(target), flat(value)}; }

  Array<int> start, target;
  Array<double> value;
};

template <class T, class Allocator>
Array<T> to_numpy(std::vector<T, Allocator> values, std::vector<py::ssize_t> shape = {}) {
  if (shape.empty()) shape.push_back(std::ssize(values));
  if (values.empty()) return Array<T>(shape);
  auto* owner = new std::vector<T, Allocator>(std::move(values));
  const py::capsule keeper(
      owner, [](void* data) { delete static_cast<std::vector<T, Allocator>*>(data); });
  return Array<T>(shape, owner->data(), keeper);
}

template <class T>
Array<T> to_numpy(Table<T> values) {
  return to_numpy(std::move(values.data), {values.rows, values.cols});
}

void bind_online(py::module_& module);
void bind_neighbors(py::module_& module);
void bind_graph(py::module_& module);
void bind_solver(py::module_& module);
void bind_labelers(py::module_& module);
void bind_models(py::module_& module);

}  // namespace sigmapath::bindings
