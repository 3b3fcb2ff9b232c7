# The pinned sources of libraries that the system may lack.

include_guard(GLOBAL)

option(SHARDWELL_DOWNLOAD "Download zstd and xxHash if they are needed and missing" ON)

# A mirror or a file:// URL may stand in for each. Its contents must have the same hash.
set(SHARDWELL_XXHASH_URL https://github.com/Cyan4973/xxHash/archive/v0.8.3.tar.gz
    CACHE STRING "The source of xxHash 0.8.3")
set(SHARDWELL_ZSTD_URL https://github.com/facebook/zstd/archive/v1.5.7.tar.gz
    CACHE STRING "The source of zstd 1.5.7")

# Unpacks a library's archive and sets `root` to its top folder, or to "" if it cannot be had.
function(_shardwell_fetch name)
  set(xxhash_sha256 aae608dfe8213dfd05d909a57718ef82f30722c392344583d3f39050c7f29a80)
  set(zstd_sha256 37d7284556b20954e56e1ca85b80226768902e2edabd3b649e9e72c0c9012ee3)

  string(TOUPPER SHARDWELL_${name}_URL url_variable)
  set(url ${${url_variable}})
  set(folder ${CMAKE_BINARY_DIR}/shardwell-downloads/${${name}_sha256})
  set(root "" PARENT_SCOPE)
  if(NOT EXISTS ${folder})
    message(STATUS "${name} is not installed: downloading ${url}")
    file(DOWNLOAD ${url} ${folder}.archive TLS_VERIFY ON INACTIVITY_TIMEOUT 30 STATUS status)
    list(POP_FRONT status failed)
    if(failed)
      message(STATUS "The download failed: ${status}")
      return()
    endif()
    file(SHA256 ${folder}.archive sha256)
    if(NOT sha256 STREQUAL "${${name}_sha256}")
      message(STATUS "The download is not used: its SHA-256 is ${sha256}, not ${${name}_sha256}")
      return()
    endif()
    file(ARCHIVE_EXTRACT INPUT ${folder}.archive DESTINATION ${folder}.part)
    file(RENAME ${folder}.part ${folder})
    file(REMOVE ${folder}.archive)
  endif()
  file(GLOB top ${folder}/*)
  set(root ${top} PARENT_SCOPE)
endfunction()

# Adds a downloaded library to `target`, and sets `found`.
function(_shardwell_download target name)
  if(SHARDWELL_DOWNLOAD)
    _shardwell_fetch(${name})
  endif()
  if(NOT SHARDWELL_DOWNLOAD OR NOT root)
    return()
  endif()
  set(found TRUE PARENT_SCOPE)

  if(name STREQUAL "zstd")
    set(root ${root}/lib)
    file(GLOB sources ${root}/common/*.c ${root}/compress/*.c ${root}/decompress/*.c)
  else()
    set(sources ${root}/xxhash.c)
  endif()
  target_include_directories(${target} INTERFACE ${root})

  set(library shardwell_${name})
  if(NOT TARGET ${library})
    add_subdirectory(${CMAKE_CURRENT_FUNCTION_LIST_DIR}/c_library
                     ${CMAKE_BINARY_DIR}/shardwell-downloads/${name} EXCLUDE_FROM_ALL)
  endif()
  target_link_libraries(${target} INTERFACE ${library})
endfunction()
