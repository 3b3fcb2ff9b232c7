cmake_minimum_required(VERSION 3.22)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(shardwell VERSION ${version} LANGUAGES CXX)

option(SHARDWELL_BUILD_TESTS "Build the C++ tests" OFF)
option(SHARDWELL_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(SHARDWELL_BUILD_PYTHON "Build the Python extension" OFF)
option(SHARDWELL_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})
option(SHARDWELL_REQUIRE_STORE "Download or report the store's missing libraries at once" OFF)

# The layers core, simd, gf and codes, which need the standard library only.
add_library(shardwell_codes INTERFACE)
add_library(shardwell::codes ALIAS shardwell_codes)
set_target_properties(shardwell_codes PROPERTIES EXPORT_NAME codes)
target_compile_features(shardwell_codes INTERFACE cxx_std_20)
target_include_directories(shardwell_codes INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)

# Every layer.
include(cmake/Dependencies.cmake)
if(SHARDWELL_BUILD_PYTHON OR SHARDWELL_BUILD_BENCHMARKS)
  set(SHARDWELL_REQUIRE_STORE ON)
endif()
shardwell_find_libraries(${SHARDWELL_REQUIRE_STORE})
add_library(shardwell_store INTERFACE)
add_library(shardwell::store ALIAS shardwell_store)
set_target_properties(shardwell_store PROPERTIES EXPORT_NAME store)
target_link_libraries(shardwell_store INTERFACE shardwell::codes shardwell::libraries)

if(SHARDWELL_INSTALL)
  include(cmake/Install.cmake)
endif()

if(SHARDWELL_BUILD_TESTS OR SHARDWELL_BUILD_BENCHMARKS OR SHARDWELL_BUILD_PYTHON)
  include(cmake/Programs.cmake)
endif()
if(SHARDWELL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SHARDWELL_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
if(SHARDWELL_BUILD_PYTHON)
  add_subdirectory(python)
endif()
