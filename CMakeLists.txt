cmake_minimum_required(VERSION 3.26...4.0)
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

# pip unpacks the build requirements at a new path each time, which would make every object look
# stale. A copy of their headers keeps its path and its dates.
function(keep_headers target folder)
  get_target_property(source ${target} INTERFACE_INCLUDE_DIRECTORIES)
  set(copy ${PROJECT_BINARY_DIR}/headers/${folder})
  execute_process(COMMAND ${CMAKE_COMMAND} -E copy_directory_if_different ${source}/${folder}
                          ${copy}/${folder} COMMAND_ERROR_IS_FATAL ANY)
  set_target_properties(${target} PROPERTIES INTERFACE_INCLUDE_DIRECTORIES ${copy})
endfunction()

set(target_cpu "${CMAKE_SYSTEM_PROCESSOR}")
if(CMAKE_OSX_ARCHITECTURES)
  set(target_cpu "${CMAKE_OSX_ARCHITECTURES}")
endif()
set(all_variants baseline)
if(target_cpu MATCHES "^(x86_64|AMD64|amd64)$")
  list(APPEND all_variants avx2 avx512)
elseif(NOT target_cpu MATCHES "aarch64|arm64")
  add_compile_definitions(EIGEN_DONT_VECTORIZE)
endif()
set(SIGMAPATH_VARIANTS "${all_variants}" CACHE STRING "The instruction sets to build the core for")

if(MSVC)
  set(avx2_flags /arch:AVX2)
  set(avx512_flags /arch:AVX512)
  add_compile_options(/bigobj /utf-8 /W3 $<$<BOOL:${SIGMAPATH_WERROR}>:/WX>)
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

# pip clears this folder's objects between builds, and keeps those of a subfolder.
add_subdirectory(cpp)
if(SIGMAPATH_KERNEL_BENCH)
  add_subdirectory(bench/kernels)
else()
  add_subdirectory(cpp/bindings bindings)
endif()
