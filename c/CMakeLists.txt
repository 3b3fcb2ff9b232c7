# libshardwell, shared and static, and libshardwell_isal. Unlike the C++ libraries, these are
# installed as binaries, because their interface is C's.

include(Exports.cmake)

# Raised only when a program that is already linked would break. tests/c/interface.txt guards it.
set(abi_version 0)

function(shardwell_compile_for_c target)
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON
                        UNITY_BUILD_BATCH_SIZE 0 INTERPROCEDURAL_OPTIMIZATION OFF)
  target_include_directories(${target} PRIVATE .)
  target_compile_options(${target} PRIVATE ${SHARDWELL_C_OPTIMIZATION})
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # gcc takes the joined source files for headers.
    target_compile_options(${target} PRIVATE -Wno-subobject-linkage)
  endif()
endfunction()

if(MSVC)
  set(SHARDWELL_C_OPTIMIZATION "" CACHE STRING "The build type decides")
else()
  set(SHARDWELL_C_OPTIMIZATION -O2 CACHE STRING "-O0 builds sooner and runs slower")
endif()

# ---- libshardwell ----

add_library(shardwell_c_codes OBJECT status.cpp fields.cpp codes.cpp plans.cpp chunker.cpp)
shardwell_compile_for_c(shardwell_c_codes)
target_compile_definitions(shardwell_c_codes PRIVATE SHARDWELL_VERSION="${PROJECT_VERSION}")
target_link_libraries(shardwell_c_codes PRIVATE shardwell::codes)

# The linker takes the first member of an archive that has a symbol. So those of the store come last,
# and a program that only codes and chunks needs none of the store's libraries.
set(parts shardwell_c_codes shardwell_compiled_codes shardwell_compiled_kernels)
set(dependencies "")
set(system_libraries ${CMAKE_CXX_IMPLICIT_LINK_LIBRARIES})
list(FILTER system_libraries INCLUDE REGEX "^(m|.*c\\+\\+.*)$")
list(REMOVE_DUPLICATES system_libraries)

if(SHARDWELL_WITH_STORE AND TARGET shardwell_compiled_dedup)
  add_library(shardwell_c_store OBJECT store/shards.cpp store/chunk_store.cpp store/profiles.cpp)
  shardwell_compile_for_c(shardwell_c_store)
  target_link_libraries(shardwell_c_store PRIVATE shardwell::shard shardwell::dedup)
  list(APPEND parts shardwell_c_store shardwell_compiled_dedup)
  set(dependencies shardwell::store_dependencies)
  foreach(name zstd xxhash)
    if(TARGET shardwell_${name})  # It was downloaded.
      list(APPEND parts shardwell_${name})
    else()
      list(PREPEND system_libraries ${name})
    endif()
  endforeach()
  list(PREPEND system_libraries crypto pthread)
else()
  target_sources(shardwell_c_codes PRIVATE without_store.cpp)
  if(SHARDWELL_WITH_STORE)
    message(WARNING "libshardwell will have no shards, chunk store or profiles. For them, install "
                    "libzstd-dev libxxhash-dev libssl-dev. To do without, and without this "
                    "warning, set SHARDWELL_WITH_STORE=OFF")
  endif()
endif()

list(TRANSFORM parts REPLACE ".+" "$<TARGET_OBJECTS:\\0>" OUTPUT_VARIABLE objects)
add_library(shardwell_c SHARED ${objects})
add_library(shardwell_c_static STATIC ${objects})
foreach(name c c_static)
  add_library(shardwell::${name} ALIAS shardwell_${name})
  set_target_properties(shardwell_${name} PROPERTIES EXPORT_NAME ${name} OUTPUT_NAME shardwell
                        LINKER_LANGUAGE CXX)
  target_include_directories(shardwell_${name} INTERFACE
                             $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
endforeach()
if(MSVC)  # There the DLL's import library is shardwell.lib.
  set_target_properties(shardwell_c_static PROPERTIES OUTPUT_NAME shardwell_static)
endif()
target_link_libraries(shardwell_c PRIVATE ${dependencies})
target_link_libraries(shardwell_c_static INTERFACE $<BUILD_INTERFACE:$<LINK_ONLY:${dependencies}>>
                      ${system_libraries})
add_dependencies(shardwell_c shardwell_c_static)
shardwell_export_only(shardwell_c SHARDWELL_${abi_version} sw ${PROJECT_SOURCE_DIR}/include/shardwell.h)
shardwell_keep_cpp_private(shardwell_c_static)

# ---- libshardwell_isal ----

add_library(shardwell_isal SHARED isal/field.cpp isal/erasure_code.cpp isal/raid.cpp
                                  isal/synonyms.cpp)
add_library(shardwell::isal ALIAS shardwell_isal)
shardwell_compile_for_c(shardwell_isal)
set_target_properties(shardwell_isal PROPERTIES EXPORT_NAME isal)
target_include_directories(shardwell_isal PUBLIC
                           $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/isal/include>)
target_link_libraries(shardwell_isal PRIVATE shardwell::codes_header_only
                      shardwell::compiled_kernels)
# ISA-L's symbols have no version, so neither have these.
file(GLOB isal_headers isal/include/isa-l/*.h)
shardwell_export_only(shardwell_isal "" "ec|gf|xor|pq" ${isal_headers})

set_target_properties(shardwell_c shardwell_isal PROPERTIES SOVERSION ${abi_version}
                      VERSION ${abi_version}.${PROJECT_VERSION})

if(SHARDWELL_INSTALL)
  include(Install.cmake)
endif()
