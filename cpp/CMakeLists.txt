keep_headers(Eigen3::Eigen Eigen)

file(GLOB sources CONFIGURE_DEPENDS */*.cpp)
list(FILTER sources EXCLUDE REGEX "/bindings/[^/]+$")

# The core includes nothing of Python's, so one build of it serves every version.
foreach(variant IN LISTS SIGMAPATH_VARIANTS)
  set(core core_${variant})
  add_library(${core} OBJECT ${sources})
  target_include_directories(${core} PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
  target_compile_definitions(${core} PUBLIC EIGEN_MPL2_ONLY EIGEN_DONT_PARALLELIZE)
  target_compile_options(${core} PUBLIC ${${variant}_flags})
  target_link_libraries(${core} PUBLIC Eigen3::Eigen Threads::Threads)
  # A compiler cache would give up on sources that use a precompiled header.
  if(NOT CMAKE_CXX_COMPILER_LAUNCHER)
    target_precompile_headers(${core} PRIVATE <Eigen/Core> <chrono> <span> <thread>)
  endif()
endforeach()
