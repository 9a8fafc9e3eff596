#pragma once

#include <Eigen/Core>
#include <algorithm>

#include "support/context.hpp"

namespace sigmapath {

// Asks for values that will soon be read. GCC takes Eigen's wrapper for dead code, and drops it.
template <class T>
EIGEN_ALWAYS_INLINE void prefetch([[maybe_unused]] const T* values, [[maybe_unused]] Index size) {
#ifdef __GNUC__
  const Index bytes = size * static_cast<Index>(sizeof(T));
  if (bytes == 0) return;  // an empty array may have no address
  for (Index at = 0; at < bytes + 64 - static_cast<Index>(alignof(T)); at += 64) {
    __builtin_prefetch(reinterpret_cast<const char*>(values) + std::min(at, bytes - 1));
    __asm__ volatile("");
  }
#endif
}

}  // namespace sigmapath
