cmake_minimum_required(VERSION 3.22)

file(STRINGS pyproject.toml version_line REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version_line}")
project(shardwell VERSION ${version} LANGUAGES CXX)

option(SHARDWELL_BUILD_TESTS "Build the C++ tests" OFF)
option(SHARDWELL_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(SHARDWELL_BUILD_PYTHON "Build the Python extension" OFF)
option(SHARDWELL_BUILD_C "Build libshardwell and libshardwell_isal" OFF)
option(SHARDWELL_INSTALL "Install the headers and the CMake package" ${PROJECT_IS_TOP_LEVEL})
option(SHARDWELL_REQUIRE_STORE "Download or report the store's missing libraries at once" OFF)
string(COMPARE EQUAL "${CMAKE_SYSTEM_NAME}" Linux on_linux)
option(SHARDWELL_WITH_STORE "Give Python and C the store, which needs Linux" ${on_linux})

if(SHARDWELL_BUILD_TESTS OR SHARDWELL_BUILD_BENCHMARKS OR SHARDWELL_BUILD_PYTHON
   OR SHARDWELL_BUILD_C)
  include(cmake/Programs.cmake)
endif()

# Defines shardwell::NAME, which links the remaining arguments.
function(shardwell_add_target name)
  add_library(shardwell_${name} INTERFACE)
  add_library(shardwell::${name} ALIAS shardwell_${name})
  set_target_properties(shardwell_${name} PROPERTIES EXPORT_NAME ${name})
  target_link_libraries(shardwell_${name} INTERFACE ${ARGN})
  set(public_targets ${public_targets} shardwell_${name} PARENT_SCOPE)
endfunction()

# `codes` is the layers core, simd, gf and codes, which need only the standard library. `shard`
# adds self-checking shards, which need xxHash. `dedup` is deduplication without erasure codes.
# `store` is every layer. `s3` is the S3 device, and the only one that needs libcurl.
set(public_targets "")
shardwell_add_target(codes_header_only)
shardwell_add_target(shard_header_only shardwell::codes_header_only shardwell::shard_dependencies)
shardwell_add_target(dedup_header_only shardwell::codes_header_only shardwell::store_dependencies)
shardwell_add_target(store_header_only shardwell::codes_header_only shardwell::store_dependencies)
shardwell_add_target(s3_header_only shardwell::codes_header_only shardwell::s3_dependencies)
shardwell_add_target(codes shardwell::codes_header_only shardwell::compiled_codes
                     shardwell::compiled_kernels)
shardwell_add_target(shard shardwell::shard_header_only shardwell::codes)
shardwell_add_target(dedup shardwell::dedup_header_only shardwell::compiled_dedup
                     shardwell::compiled_kernels)
shardwell_add_target(store shardwell::store_header_only shardwell::compiled_store shardwell::codes)
shardwell_add_target(s3 shardwell::s3_header_only shardwell::compiled_s3)
target_compile_features(shardwell_codes_header_only INTERFACE cxx_std_20)
target_include_directories(shardwell_codes_header_only INTERFACE
                           $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
# On Windows, gcc does not align the stack for AVX, yet spills vectors there with aligned moves.
set(gcc_for_windows $<AND:$<PLATFORM_ID:Windows,CYGWIN,MSYS>,$<COMPILE_LANG_AND_ID:CXX,GNU>>)
target_compile_options(shardwell_codes_header_only INTERFACE
                       "$<${gcc_for_windows}:-Wa$<COMMA>-muse-unaligned-vector-move>")

# The installed package repeats these steps in the project that finds it.
include(cmake/Dependencies.cmake)
include(cmake/Libraries.cmake)
if((SHARDWELL_BUILD_PYTHON AND SHARDWELL_WITH_STORE) OR SHARDWELL_BUILD_BENCHMARKS)
  set(SHARDWELL_REQUIRE_STORE ON)
endif()
shardwell_find_dependencies(store ${SHARDWELL_REQUIRE_STORE})
shardwell_find_dependencies(shard ${SHARDWELL_REQUIRE_STORE})
shardwell_find_dependencies(s3 FALSE)
shardwell_add_libraries()

if(SHARDWELL_INSTALL)
  include(cmake/Install.cmake)
endif()
if(SHARDWELL_BUILD_C OR SHARDWELL_BUILD_BENCHMARKS)
  add_subdirectory(c)
endif()
# Ninja starts files in this order. The bindings take long, and the tests then fill the cores.
if(SHARDWELL_BUILD_PYTHON)
  add_subdirectory(python)
endif()
if(SHARDWELL_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
if(SHARDWELL_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
