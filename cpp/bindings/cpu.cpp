// Says which builds of the core this processor can run. It holds no vector code itself.
#include <pybind11/pybind11.h>

#if defined(_M_X64)
#include <intrin.h>
#include <windows.h>
#endif

PYBIND11_MODULE(_cpu, module, pybind11::mod_gil_not_used()) {
  pybind11::list usable;
  usable.append("baseline");
#if defined(SIGMAPATH_X86) && defined(_M_X64)
  if (IsProcessorFeaturePresent(PF_AVX2_INSTRUCTIONS_AVAILABLE)) usable.append("avx2");
  int features[4];
  __cpuidex(features, 7, 0);
  const bool vnni = features[2] & (1 << 11);
  if (IsProcessorFeaturePresent(PF_AVX512F_INSTRUCTIONS_AVAILABLE) && vnni) usable.append("avx512");
#elif defined(SIGMAPATH_X86)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) usable.append("avx2");
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512vnni")) {
    usable.append("avx512");
  }
#endif
  module.attr("usable") = usable;
}
