cmake_minimum_required(VERSION 3.21...4.0)
project(sigmapath LANGUAGES CXX)

option(SIGMAPATH_WERROR "Treat compiler warnings as errors" OFF)
option(SIGMAPATH_KERNEL_BENCH "Build the nanobench kernels in place of the Python modules" OFF)
set(SIGMAPATH_SANITIZE "" CACHE STRING "A value for -fsanitize, such as address,undefined")

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
# Defining this keeps pybind11 from turning on link-time optimisation, which only slows the build.
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF)

# Without the suffix, CMake would pass over the Eigen of the build requirements.
find_package(Eigen3 3.4 CONFIG REQUIRED PATH_SUFFIXES cmeel.prefix/share/eigen3/cmake)
find_package(Threads REQUIRED)

set(target_cpu "${CMAKE_SYSTEM_PROCESSOR}")
if(CMAKE_OSX_ARCHITECTURES)
  set(target_cpu "${CMAKE_OSX_ARCHITECTURES}")
endif()
set(all_variants baseline)
if(target_cpu MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND all_variants avx2 avx512)
endif()
set(SIGMAPATH_VARIANTS "${all_variants}" CACHE STRING "The instruction sets to build the core for")

if(MSVC)
  set(avx2_flags /arch:AVX2)
  set(avx512_flags /arch:AVX512)
  add_compile_options(/bigobj /W3 $<$<BOOL:${SIGMAPATH_WERROR}>:/WX>)
else()
  set(avx2_flags -mavx2 -mfma)
  set(avx512_flags -mavx512f -mavx512dq -mavx512vl -mavx512vnni -mfma)
  # Without contraction, a distance has the same bits on every instruction set.
  add_compile_options(-ffp-contract=off -Wall -Wextra $<$<BOOL:${SIGMAPATH_WERROR}>:-Werror>)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC warns about its own AVX-512 headers, and about vector types as template arguments.
    list(APPEND avx512_flags -Wno-maybe-uninitialized -Wno-uninitialized)
    add_compile_options(-Wno-ignored-attributes)
  endif()
endif()
if(SIGMAPATH_SANITIZE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O1 -g1 -DEIGEN_NO_DEBUG -D_GLIBCXX_ASSERTIONS")
  add_compile_options(-fsanitize=${SIGMAPATH_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${SIGMAPATH_SANITIZE})
endif()

file(GLOB core_sources CONFIGURE_DEPENDS cpp/support/*.cpp cpp/neighbors/*.cpp cpp/graph/*.cpp
     cpp/solver/*.cpp cpp/models/*.cpp cpp/labelers/*.cpp cpp/intervals/*.cpp)

# Each instruction set gets a module of its own, so their Eigen objects never meet in one binary.
function(add_core target variant)
  target_sources(${target} PRIVATE ${core_sources})
  target_include_directories(${target} PRIVATE ${PROJECT_SOURCE_DIR}/cpp)
  target_compile_definitions(${target} PRIVATE EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
  target_compile_options(${target} PRIVATE ${${variant}_flags})
  target_link_libraries(${target} PRIVATE Eigen3::Eigen Threads::Threads)
endfunction()

if(SIGMAPATH_KERNEL_BENCH)
  add_subdirectory(bench/kernels)
  return()
endif()

set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)

pybind11_add_module(_cpu cpp/bindings/cpu.cpp)
target_compile_definitions(_cpu PRIVATE $<$<IN_LIST:avx2,${all_variants}>:SIGMAPATH_X86>)
install(TARGETS _cpu DESTINATION sigmapath)

file(GLOB binding_sources CONFIGURE_DEPENDS cpp/bindings/module.cpp cpp/bindings/bind_*.cpp)
# As one unit, the bindings compile pybind11 once.
set_source_files_properties(${binding_sources} PROPERTIES UNITY_GROUP bindings)

foreach(variant IN LISTS SIGMAPATH_VARIANTS)
  set(module _core_${variant})
  pybind11_add_module(${module} ${binding_sources})
  set_target_properties(${module} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  add_core(${module} ${variant})
  target_compile_definitions(${module} PRIVATE SIGMAPATH_MODULE=${module})
  install(TARGETS ${module} DESTINATION sigmapath)
endforeach()
