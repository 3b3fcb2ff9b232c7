# The extensions: shardwell._core, and shardwell._s3 if there is a store and S3's libraries.

set(SHARDWELL_BINDINGS_OPTIMIZATION -O2 CACHE STRING "-O0 builds sooner and runs slower")

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 3 REQUIRED CONFIG HINTS ${pybind11_folder})

# pip puts pybind11 in a new temporary folder for each build, which would defeat ccache.
file(COPY ${pybind11_INCLUDE_DIR}/pybind11 DESTINATION include)

# Makes `target` a part of the bindings, with the given optimisation and libraries.
function(shardwell_add_bindings target optimization)
  target_include_directories(${target} SYSTEM BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
  target_link_libraries(${target} PRIVATE ${ARGN})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD_BATCH_SIZE 0)
  if(MSVC)
    # results.hpp needs the standard's preprocessor, which clang-cl always has.
    target_compile_options(${target} PRIVATE /utf-8 $<$<CXX_COMPILER_ID:MSVC>:/Zc:preprocessor>)
  else()
    target_compile_options(${target} PRIVATE ${optimization})
  endif()
endfunction()

set(extensions _core)
if(NOT SHARDWELL_WITH_STORE)
  message(STATUS "The Python package is built without the store")
  # These need only the standard library.
  set(sources chunker codes errors fragments gf module quantity reliability_analysis shamir simd
              stripes)
  list(TRANSFORM sources REPLACE ".+" "bindings/\\0.cpp")
  find_package(Threads REQUIRED)
  Python_add_library(_core MODULE WITH_SOABI ${sources})
  target_compile_definitions(_core PRIVATE SHARDWELL_WITHOUT_STORE)
  shardwell_add_bindings(_core "${SHARDWELL_BINDINGS_OPTIMIZATION}"
                         shardwell::codes Threads::Threads)
else()
  file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
  file(GLOB store_sources CONFIGURE_DEPENDS bindings/store*.cpp)
  # The devices that this file opens do all of a store's I/O, so it is optimised.
  list(FILTER store_sources EXCLUDE REGEX "/store_device\\.cpp$")
  list(REMOVE_ITEM sources ${store_sources})
  Python_add_library(_core MODULE WITH_SOABI ${sources})
  shardwell_add_bindings(_core "${SHARDWELL_BINDINGS_OPTIMIZATION}" store_bindings shardwell::store)

  # The store's bindings only convert arguments and results, so they are not worth the time that
  # optimising them takes. Their slow copies of inline functions must not serve the other bindings.
  add_library(store_bindings STATIC ${store_sources})
  shardwell_add_bindings(store_bindings -O0 Python::Module shardwell::store)
  shardwell_keep_inline_code_private(store_bindings)

  if(TARGET shardwell_compiled_s3)
    Python_add_library(_s3 MODULE WITH_SOABI bindings/s3/module.cpp bindings/errors.cpp)
    shardwell_add_bindings(_s3 -O0 shardwell::s3)
    list(APPEND extensions _s3)
  else()
    message(WARNING " S3 devices are left out. To have them, run: "
                    "sudo apt-get install libcurl4-openssl-dev libexpat1-dev")
  endif()
endif()
add_custom_target(extensions DEPENDS ${extensions})

if(SKBUILD)
  install(TARGETS ${extensions} DESTINATION shardwell)
  return()
endif()

# Outside pip, BUILD/python is a folder for PYTHONPATH: the extensions among links to the sources.
set_target_properties(${extensions} PROPERTIES LIBRARY_OUTPUT_DIRECTORY shardwell)
set(package ${CMAKE_CURRENT_SOURCE_DIR}/shardwell)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${package} ${package}/*)
list(FILTER entries EXCLUDE REGEX "^__pycache__$|\\.so$")
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/shardwell)
foreach(entry IN LISTS entries)
  file(CREATE_LINK ${package}/${entry} ${CMAKE_CURRENT_BINARY_DIR}/shardwell/${entry} SYMBOLIC)
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/shardwell.dist-info/METADATA
     "Metadata-Version: 2.1\nName: shardwell\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/shardwell.dist-info/entry_points.txt
     "[fsspec.specs]\nshardwell = shardwell.filesystem:SnapshotFileSystem\n")
