# A stranger's project. It uses a checkout if SHARDWELL_SOURCE names one, and else an installation.

cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(SHARDWELL_SOURCE)
  add_subdirectory(${SHARDWELL_SOURCE} shardwell)
else()
  find_package(shardwell ${WANTED_VERSION} REQUIRED ${WANTED_COMPONENTS})
endif()

# One program whose parts link different targets.
add_library(repair STATIC repair.cpp)
target_link_libraries(repair PRIVATE shardwell::codes_header_only)
add_executable(codes encode.cpp)
target_link_libraries(codes PRIVATE repair shardwell::codes)

if(USE_SHARD)
  add_executable(shard shard.cpp)
  target_link_libraries(shard PRIVATE shardwell::shard)
endif()

if(USE_STORE)
  add_executable(store store.cpp)
  target_link_libraries(store PRIVATE shardwell::store)
  add_executable(store_header_only store.cpp)
  target_link_libraries(store_header_only PRIVATE shardwell::store_header_only)
  add_executable(dedup dedup.cpp)
  target_link_libraries(dedup PRIVATE shardwell::dedup)
  # Both libraries define the content methods.
  add_executable(dedup_and_store store.cpp)
  target_link_libraries(dedup_and_store PRIVATE shardwell::dedup shardwell::store)
endif()

if(USE_S3)
  add_executable(s3 s3.cpp)
  target_link_libraries(s3 PRIVATE shardwell::s3)
endif()

# A library that depends on shardwell can be exported in its turn.
if(NOT SHARDWELL_SOURCE)
  add_library(exported INTERFACE)
  target_link_libraries(exported INTERFACE shardwell::codes)
  install(TARGETS exported EXPORT consumer)
  install(EXPORT consumer DESTINATION share)
endif()
