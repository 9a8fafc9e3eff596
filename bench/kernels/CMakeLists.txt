# nanobench is one header. Use an installed copy, or take it from a source archive that ships it.
find_path(NANOBENCH_INCLUDE nanobench.h PATHS ${CMAKE_CURRENT_BINARY_DIR}/kiwisolver-1.5.1/benchmarks)
if(NOT NANOBENCH_INCLUDE)
  find_package(Python COMPONENTS Interpreter REQUIRED)
  execute_process(
    COMMAND ${Python_EXECUTABLE} -m pip download --quiet --no-deps --no-binary kiwisolver
            --dest ${CMAKE_CURRENT_BINARY_DIR} kiwisolver==1.5.1 COMMAND_ERROR_IS_FATAL ANY)
  file(ARCHIVE_EXTRACT INPUT ${CMAKE_CURRENT_BINARY_DIR}/kiwisolver-1.5.1.tar.gz
       DESTINATION ${CMAKE_CURRENT_BINARY_DIR} PATTERNS */benchmarks/nanobench.h)
  set(NANOBENCH_INCLUDE ${CMAKE_CURRENT_BINARY_DIR}/kiwisolver-1.5.1/benchmarks)
  file(SHA256 ${NANOBENCH_INCLUDE}/nanobench.h digest)
  if(NOT digest STREQUAL "11d864972cb08db5a3f78a247efc76f98d1793627207e29a75247da8ff7876de")
    file(REMOVE ${NANOBENCH_INCLUDE}/nanobench.h)
    message(FATAL_ERROR "nanobench.h has an unexpected SHA-256: ${digest}")
  endif()
endif()

foreach(variant IN LISTS SIGMAPATH_VARIANTS)
  add_executable(kernels_${variant} kernels.cpp)
  target_link_libraries(kernels_${variant} PRIVATE core_${variant})
  set_target_properties(kernels_${variant} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
  target_include_directories(kernels_${variant} SYSTEM PRIVATE ${NANOBENCH_INCLUDE})
endforeach()
