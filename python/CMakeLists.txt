# The extension, shardwell._core.

set(SHARDWELL_BINDINGS_OPTIMIZATION -O2 CACHE STRING "-O0 builds sooner and runs slower")

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m pybind11 --cmakedir
                OUTPUT_VARIABLE pybind11_folder OUTPUT_STRIP_TRAILING_WHITESPACE ERROR_QUIET)
find_package(pybind11 3 REQUIRED CONFIG HINTS ${pybind11_folder})

# pip puts pybind11 in a new temporary folder for each build, which would defeat ccache.
file(COPY ${pybind11_INCLUDE_DIR}/pybind11 DESTINATION include)

file(GLOB sources CONFIGURE_DEPENDS bindings/*.cpp)
Python_add_library(_core MODULE WITH_SOABI ${sources})
target_include_directories(_core SYSTEM BEFORE PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/include)
target_link_libraries(_core PRIVATE shardwell_kernels shardwell::store)
target_compile_options(_core PRIVATE ${SHARDWELL_BINDINGS_OPTIMIZATION})
set_target_properties(_core PROPERTIES CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)

# A unity build makes two parts of about equal cost, one for each of two cores.
set_target_properties(_core PROPERTIES UNITY_BUILD_MODE GROUP)
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP codes)
list(FILTER sources INCLUDE REGEX "/store[^/]*$")
set_source_files_properties(${sources} PROPERTIES UNITY_GROUP store)

if(SKBUILD)
  install(TARGETS _core DESTINATION shardwell)
  return()
endif()

# Outside pip, BUILD/python is a folder for PYTHONPATH: the extension among links to the sources.
set_target_properties(_core PROPERTIES LIBRARY_OUTPUT_DIRECTORY shardwell)
set(package ${CMAKE_CURRENT_SOURCE_DIR}/shardwell)
file(GLOB entries CONFIGURE_DEPENDS RELATIVE ${package} ${package}/*.py ${package}/py.typed)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/shardwell)
foreach(entry IN LISTS entries ITEMS _core cli)
  file(CREATE_LINK ${package}/${entry} ${CMAKE_CURRENT_BINARY_DIR}/shardwell/${entry} SYMBOLIC)
endforeach()
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/shardwell.dist-info/METADATA
     "Metadata-Version: 2.1\nName: shardwell\nVersion: ${PROJECT_VERSION}\n")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/shardwell.dist-info/entry_points.txt
     "[fsspec.specs]\nshardwell = shardwell.filesystem:SnapshotFileSystem\n")
