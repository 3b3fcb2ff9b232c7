# find_package(shardwell) defines shardwell::codes, shardwell::shard, shardwell::dedup,
# shardwell::store and shardwell::s3, and a twin of each whose name ends in _header_only. With
# COMPONENTS, a library that a component lacks is downloaded, or reported at once.
#
# If the C libraries were installed, it also defines shardwell::c, shardwell::c_static and
# shardwell::isal. They are the component c, and are all that a project without C++ gets.

if(CMAKE_VERSION VERSION_LESS 3.22)
  set(shardwell_FOUND FALSE)
  set(shardwell_NOT_FOUND_MESSAGE "shardwell needs CMake 3.22 or later")
  return()
endif()
cmake_policy(VERSION 3.22)

foreach(_shardwell_component IN LISTS shardwell_FIND_COMPONENTS)
  if(NOT _shardwell_component MATCHES "^(c|codes|shard|dedup|store|s3)$")
    set(shardwell_FOUND FALSE)
    set(shardwell_NOT_FOUND_MESSAGE
        "shardwell has the components c, codes, shard, dedup, store and s3, not ${_shardwell_component}")
    return()
  endif()
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/shardwellCTargets.cmake OPTIONAL)
if(NOT TARGET shardwell::c AND (shardwell_FIND_REQUIRED_c OR NOT CMAKE_CXX_COMPILER_LOADED))
  set(shardwell_FOUND FALSE)
  set(shardwell_NOT_FOUND_MESSAGE
      "shardwell was installed without its C libraries. Build it with -DSHARDWELL_BUILD_C=ON")
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_LOADED)
  return()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/Libraries.cmake)
# Deduplication needs the same libraries as the store.
if(shardwell_FIND_REQUIRED_dedup OR shardwell_FIND_REQUIRED_store)
  shardwell_find_dependencies(store TRUE)
else()
  shardwell_find_dependencies(store FALSE)
endif()
if(shardwell_FIND_REQUIRED_shard OR shardwell_FIND_REQUIRED_store)
  shardwell_find_dependencies(shard TRUE)
else()
  shardwell_find_dependencies(shard FALSE)
endif()
shardwell_find_dependencies(s3 "${shardwell_FIND_REQUIRED_s3}")
include(${CMAKE_CURRENT_LIST_DIR}/shardwellTargets.cmake)
shardwell_add_libraries()
