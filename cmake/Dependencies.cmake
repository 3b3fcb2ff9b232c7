# Finds the libraries that shardwell::store needs.

function(shardwell_link_store_libraries target)
  find_package(Threads REQUIRED)
  find_package(Boost 1.74 REQUIRED CONFIG)
  find_package(OpenSSL 3 REQUIRED COMPONENTS Crypto)
  find_library(SHARDWELL_ZSTD_LIBRARY zstd REQUIRED)
  find_library(SHARDWELL_XXHASH_LIBRARY xxhash REQUIRED)
  target_link_libraries(${target} INTERFACE Boost::headers OpenSSL::Crypto Threads::Threads
                        ${SHARDWELL_ZSTD_LIBRARY} ${SHARDWELL_XXHASH_LIBRARY})
endfunction()
