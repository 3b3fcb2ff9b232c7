# Finds the libraries behind shardwell::store. Used by this project and by its installed package.
#
# Each comes from the system, or else from a pinned download. OpenSSL is never downloaded, so that
# it gets the system's security updates.

include_guard(GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/Downloads.cmake)

# Adds an installed C library to shardwell::libraries, and sets `found`.
function(_shardwell_find_c_library name)
  string(TOUPPER ${name} upper)
  find_path(SHARDWELL_${upper}_INCLUDE_DIR ${name}.h)
  find_library(SHARDWELL_${upper}_LIBRARY ${name})
  set(found FALSE PARENT_SCOPE)
  if(SHARDWELL_${upper}_INCLUDE_DIR AND SHARDWELL_${upper}_LIBRARY)
    target_include_directories(shardwell::libraries INTERFACE ${SHARDWELL_${upper}_INCLUDE_DIR})
    target_link_libraries(shardwell::libraries INTERFACE ${SHARDWELL_${upper}_LIBRARY})
    set(found TRUE PARENT_SCOPE)
  endif()
endfunction()

function(_shardwell_find_boost)
  find_package(Boost 1.74 QUIET CONFIG)
  set(found ${Boost_FOUND} PARENT_SCOPE)
  if(Boost_FOUND)
    target_link_libraries(shardwell::libraries INTERFACE Boost::headers)
  endif()
endfunction()

# Defines shardwell::libraries. If `required` is false, nothing is downloaded and a missing
# library is an error only for a project that links shardwell::store.
function(shardwell_find_libraries required)
  get_property(complete GLOBAL PROPERTY SHARDWELL_LIBRARIES_FOUND)
  if(complete)
    return()
  elseif(NOT TARGET shardwell::libraries)
    add_library(shardwell::libraries INTERFACE IMPORTED GLOBAL)
  endif()
  find_package(Threads QUIET REQUIRED)
  set_target_properties(shardwell::libraries PROPERTIES
                        INTERFACE_LINK_LIBRARIES "${CMAKE_THREAD_LIBS_INIT}")

  set(missing "")
  find_package(OpenSSL 3 QUIET COMPONENTS Crypto)
  if(OpenSSL_FOUND)
    target_link_libraries(shardwell::libraries INTERFACE OpenSSL::Crypto)
  else()
    list(APPEND missing libssl-dev)
  endif()

  foreach(name IN ITEMS xxhash zstd boost)
    if(name STREQUAL "boost")
      _shardwell_find_boost()
    else()
      _shardwell_find_c_library(${name})
    endif()
    # Once a package must be installed anyway, the same line can install the rest.
    if(NOT found AND required AND NOT missing)
      _shardwell_download(${name})
    endif()
    if(NOT found)
      list(APPEND missing lib${name}-dev)
    endif()
  endforeach()

  list(JOIN missing " " packages)
  set(advice "shardwell::store lacks libraries. Run: sudo apt-get install ${packages}")
  if(NOT missing)
    set_property(GLOBAL PROPERTY SHARDWELL_LIBRARIES_FOUND TRUE)
  elseif(required)
    # The leading space keeps CMake from wrapping the line.
    message(FATAL_ERROR " ${advice}")
  else()
    # No target has this name, so CMake prints it and stops if anything links the store.
    set_property(TARGET shardwell::libraries PROPERTY INTERFACE_LINK_LIBRARIES "${advice}")
  endif()
endfunction()
