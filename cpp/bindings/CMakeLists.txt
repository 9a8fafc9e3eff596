set(PYBIND11_FINDPYTHON ON)
find_package(pybind11 CONFIG REQUIRED)
keep_headers(pybind11::pybind11_headers pybind11)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

pybind11_add_module(_cpu cpu.cpp)
target_compile_definitions(_cpu PRIVATE $<$<IN_LIST:avx2,${all_variants}>:SIGMAPATH_X86>)
install(TARGETS _cpu DESTINATION sigmapath)

file(GLOB sources CONFIGURE_DEPENDS module.cpp bind_*.cpp)

# Each instruction set gets a module of its own, so their Eigen objects never meet in one binary.
foreach(variant IN LISTS SIGMAPATH_VARIANTS)
  set(module _core_${variant})
  pybind11_add_module(${module} ${sources})
  # As one unit, the bindings compile pybind11 once.
  set_target_properties(${module} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${module} PRIVATE core_${variant})
  target_compile_definitions(${module} PRIVATE SIGMAPATH_MODULE=${module})
  install(TARGETS ${module} DESTINATION sigmapath)
endforeach()
