# Finds the libraries that shardwell::shard and shardwell::store depend on. Used by this project and
# by its installed package.
#
# Each comes from the system, or else from a pinned download. OpenSSL is never downloaded, so that
# it gets the system's security updates.

include_guard(GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/Downloads.cmake)

# Each of these three adds an installed library to `target`, and sets `found`.
function(_shardwell_find_c_library target name)
  string(TOUPPER ${name} upper)
  find_path(SHARDWELL_${upper}_INCLUDE_DIR ${name}.h)
  find_library(SHARDWELL_${upper}_LIBRARY ${name})
  set(found FALSE PARENT_SCOPE)
  if(SHARDWELL_${upper}_INCLUDE_DIR AND SHARDWELL_${upper}_LIBRARY)
    target_include_directories(${target} INTERFACE ${SHARDWELL_${upper}_INCLUDE_DIR})
    target_link_libraries(${target} INTERFACE ${SHARDWELL_${upper}_LIBRARY})
    set(found TRUE PARENT_SCOPE)
  endif()
endfunction()

function(_shardwell_find_boost target)
  find_package(Boost 1.74 QUIET CONFIG)
  set(found ${Boost_FOUND} PARENT_SCOPE)
  if(Boost_FOUND)
    target_link_libraries(${target} INTERFACE Boost::headers)
  endif()
endfunction()

function(_shardwell_find_ssl target)
  find_package(OpenSSL 3 QUIET COMPONENTS Crypto)
  set(found ${OpenSSL_FOUND} PARENT_SCOPE)
  if(OpenSSL_FOUND)
    target_link_libraries(${target} INTERFACE OpenSSL::Crypto)
  endif()
endfunction()

# Defines shardwell::COMPONENT_dependencies for `component`, which is shard or store. The target's
# property SHARDWELL_FOUND tells whether every library was found. If `required` is false, nothing
# is downloaded, and a missing library is an error only for a project that links the component.
function(shardwell_find_dependencies component required)
  set(shard_needs xxhash)
  set(store_needs ssl xxhash zstd boost)

  set(target shardwell::${component}_dependencies)
  if(NOT TARGET ${target})
    add_library(${target} INTERFACE IMPORTED GLOBAL)
  endif()
  get_target_property(complete ${target} SHARDWELL_FOUND)
  if(complete)
    return()
  endif()
  find_package(Threads QUIET REQUIRED)
  set_target_properties(${target} PROPERTIES INTERFACE_LINK_LIBRARIES "${CMAKE_THREAD_LIBS_INIT}")

  set(missing "")
  foreach(name IN LISTS ${component}_needs)
    if(COMMAND _shardwell_find_${name})
      cmake_language(CALL _shardwell_find_${name} ${target})
    else()
      _shardwell_find_c_library(${target} ${name})
    endif()
    # Once a package must be installed anyway, the same line can install the rest.
    if(NOT found AND required AND NOT missing AND NOT name STREQUAL "ssl")
      _shardwell_download(${target} ${name})
    endif()
    if(NOT found)
      list(APPEND missing lib${name}-dev)
    endif()
  endforeach()

  list(JOIN missing " " packages)
  set(advice "shardwell::${component} lacks libraries. Run: sudo apt-get install ${packages}")
  if(NOT missing)
    set_property(TARGET ${target} PROPERTY SHARDWELL_FOUND TRUE)
  elseif(required)
    # The leading space keeps CMake from wrapping the line.
    message(FATAL_ERROR " ${advice}")
  else()
    # No target has this name, so CMake prints it and stops if anything links the component.
    set_property(TARGET ${target} PROPERTY INTERFACE_LINK_LIBRARIES "${advice}")
  endif()
endfunction()
