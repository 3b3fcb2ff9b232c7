# How this project compiles its own programs: tests, benchmarks and the Python extension.
# Nothing here reaches a project that only uses the library.

option(SHARDWELL_WERROR "Treat warnings as errors" OFF)
option(SHARDWELL_COVERAGE "Count what runs, for ./dev coverage; needs clang" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(MSVC)
  add_compile_options(/W3 /bigobj $<$<BOOL:${SHARDWELL_WERROR}>:/WX>)
else()
  add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wconversion
                      $<$<BOOL:${SHARDWELL_WERROR}>:-Werror>)
endif()
if(MINGW)
  add_compile_options(-Wa,-mbig-obj)
endif()
if(WIN32)
  add_compile_definitions(NOMINMAX)
endif()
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
  # Atomic counters would make the kernels' inner loops too slow.
  cmake_language(DEFER CALL target_compile_options shardwell_compiled_kernels
                 PRIVATE -fprofile-update=single)
endif()

# With paths relative to the source tree, every copy of the tree shares one cache. Huge pages
# for malloc save a compiler a quarter of its time in the kernel.
find_program(SHARDWELL_CCACHE ccache)
if(SHARDWELL_CCACHE AND CMAKE_HOST_UNIX AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER
      env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} CCACHE_NOHASHDIR=1
      GLIBC_TUNABLES=glibc.malloc.hugetlb=1 ${SHARDWELL_CCACHE})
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
