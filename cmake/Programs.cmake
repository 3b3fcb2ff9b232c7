# How this project compiles its own programs: tests, benchmarks and the Python extension.
# Nothing here reaches a project that only uses the headers.

option(SHARDWELL_WERROR "Treat warnings as errors" OFF)
option(SHARDWELL_COVERAGE "Count what runs, for ./dev coverage; needs clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion
                    $<$<BOOL:${SHARDWELL_WERROR}>:-Werror>)
if(CMAKE_UNITY_BUILD AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # gcc takes the joined source files for headers.
  add_compile_options(-Wno-subobject-linkage)
endif()

if(SHARDWELL_COVERAGE)
  # Relocation lets the counters live in a mapped file, so a killed process leaves its counts.
  # They are atomic because some counts are differences of others, which a lost update would spoil.
  add_compile_options(-fprofile-instr-generate -fcoverage-mapping -fprofile-update=atomic
                      -fcoverage-compilation-dir=. "SHELL:-mllvm -runtime-counter-relocation")
  add_link_options(-fprofile-instr-generate)
endif()

# With paths relative to the source tree, every copy of the tree shares one cache.
find_program(SHARDWELL_CCACHE ccache)
if(SHARDWELL_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1 ${SHARDWELL_CCACHE})
endif()

# The SIMD kernels, compiled once for all programs and always optimised.
file(CONFIGURE OUTPUT kernels.cpp CONTENT "#include <shardwell/simd/kernels_source.hpp>\n")
add_library(shardwell_kernels STATIC ${PROJECT_BINARY_DIR}/kernels.cpp)
target_compile_definitions(shardwell_kernels PUBLIC SHARDWELL_SEPARATE_KERNELS)
target_compile_options(shardwell_kernels PRIVATE -O2
                       $<$<BOOL:${SHARDWELL_COVERAGE}>:-fprofile-update=single>)
target_link_libraries(shardwell_kernels PUBLIC shardwell::codes)
set_target_properties(shardwell_kernels PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                   CXX_VISIBILITY_PRESET hidden UNITY_BUILD OFF)

# The store, likewise. The tests for another CPU leave it out, and need none of its libraries.
set(SHARDWELL_STORE_OPTIMIZATION -O2 CACHE STRING "-O0 builds sooner and runs slower")
if(SHARDWELL_BUILD_PYTHON OR NOT CMAKE_CROSSCOMPILING)
  file(CONFIGURE OUTPUT engine.cpp CONTENT "#include <shardwell/volume/store_source.hpp>\n")
  add_library(shardwell_engine STATIC EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/engine.cpp)
  target_compile_definitions(shardwell_engine PUBLIC SHARDWELL_SEPARATE_STORE)
  target_compile_options(shardwell_engine PRIVATE ${SHARDWELL_STORE_OPTIMIZATION})
  target_link_libraries(shardwell_engine PUBLIC shardwell_kernels shardwell::store)
  set_target_properties(shardwell_engine PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF
                        CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
endif()

# Defines peer::NAME if the library and its header are found.
function(shardwell_find_peer name header library)
  find_path(SHARDWELL_${name}_INCLUDE_DIR ${header})
  find_library(SHARDWELL_${name}_LIBRARY ${library})
  if(SHARDWELL_${name}_INCLUDE_DIR AND SHARDWELL_${name}_LIBRARY)
    add_library(peer::${name} INTERFACE IMPORTED)
    target_include_directories(peer::${name} INTERFACE ${SHARDWELL_${name}_INCLUDE_DIR})
    target_link_libraries(peer::${name} INTERFACE ${SHARDWELL_${name}_LIBRARY})
    target_compile_definitions(peer::${name} INTERFACE SHARDWELL_HAVE_${name})
  endif()
endfunction()
