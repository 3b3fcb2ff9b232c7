# find_package(shardwell) defines shardwell::codes and shardwell::store.
# With COMPONENTS store, a library that the store lacks is downloaded, or reported at once.

if(CMAKE_VERSION VERSION_LESS 3.22)
  set(shardwell_FOUND FALSE)
  set(shardwell_NOT_FOUND_MESSAGE "shardwell needs CMake 3.22 or later")
  return()
endif()
cmake_policy(VERSION 3.22)

foreach(_shardwell_component IN LISTS shardwell_FIND_COMPONENTS)
  if(NOT _shardwell_component MATCHES "^(codes|store)$")
    set(shardwell_FOUND FALSE)
    set(shardwell_NOT_FOUND_MESSAGE
        "shardwell's components are codes and store, not ${_shardwell_component}")
    return()
  endif()
endforeach()

include(${CMAKE_CURRENT_LIST_DIR}/Dependencies.cmake)
shardwell_find_libraries("${shardwell_FIND_REQUIRED_store}")
include(${CMAKE_CURRENT_LIST_DIR}/shardwellTargets.cmake)
