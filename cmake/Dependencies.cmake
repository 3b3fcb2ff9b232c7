# Finds the libraries that shardwell::shard, shardwell::store and shardwell::s3 depend on. Used by
# this project and by its installed package.
#
# Each comes from the system, or else from a pinned download. OpenSSL, libcurl and expat are never
# downloaded, so that they get the system's security updates.

include_guard(GLOBAL)
include(${CMAKE_CURRENT_LIST_DIR}/Downloads.cmake)

# Each of these adds an installed library to `target`, and sets `found`.
function(_shardwell_find_c_library target name header)
  string(TOUPPER ${name} upper)
  find_path(SHARDWELL_${upper}_INCLUDE_DIR ${header})
  find_library(SHARDWELL_${upper}_LIBRARY ${name})
  set(found FALSE PARENT_SCOPE)
  if(SHARDWELL_${upper}_INCLUDE_DIR AND SHARDWELL_${upper}_LIBRARY)
    target_include_directories(${target} INTERFACE ${SHARDWELL_${upper}_INCLUDE_DIR})
    target_link_libraries(${target} INTERFACE ${SHARDWELL_${upper}_LIBRARY})
    set(found TRUE PARENT_SCOPE)
  endif()
endfunction()

function(_shardwell_find_ssl target)
  set(part Crypto)
  if(target STREQUAL "shardwell::s3_dependencies")
    set(part SSL)  # This links libcrypto too.
  endif()
  find_package(OpenSSL 3 QUIET COMPONENTS ${part})
  set(found ${OpenSSL_FOUND} PARENT_SCOPE)
  if(OpenSSL_FOUND)
    target_link_libraries(${target} INTERFACE OpenSSL::${part})
  endif()
endfunction()

# These two are named for their Debian packages. FindCURL is not used, because its target would
# clash with that of a project which builds its own curl.
function(_shardwell_find_curl4-openssl target)
  _shardwell_find_c_library(${target} curl curl/curl.h)
  set(found ${found} PARENT_SCOPE)
endfunction()

function(_shardwell_find_expat1 target)
  _shardwell_find_c_library(${target} expat expat.h)
  set(found ${found} PARENT_SCOPE)
endfunction()

# Defines shardwell::COMPONENT_dependencies for `component`, which is shard, store or s3. The
# target's property SHARDWELL_FOUND tells whether every library was found. If `required` is false,
# nothing is downloaded, and a missing library is an error only for a project that links the
# component.
function(shardwell_find_dependencies component required)
  set(shard_needs xxhash)
  set(store_needs ssl xxhash zstd)
  set(s3_needs ssl curl4-openssl expat1)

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
      _shardwell_find_c_library(${target} ${name} ${name}.h)
    endif()
    # Once a package must be installed anyway, the same line can install the rest.
    if(NOT found AND required AND NOT missing AND NOT name IN_LIST s3_needs)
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
