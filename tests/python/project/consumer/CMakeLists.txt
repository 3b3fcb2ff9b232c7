# A stranger's project. It uses a checkout if SHARDWELL_SOURCE names one, and else an installation.

cmake_minimum_required(VERSION 3.22)
project(consumer LANGUAGES CXX)

if(SHARDWELL_SOURCE)
  add_subdirectory(${SHARDWELL_SOURCE} shardwell)
else()
  find_package(shardwell ${WANTED_VERSION} REQUIRED ${WANTED_COMPONENTS})
endif()

add_executable(codes encode.cpp repair.cpp)
target_link_libraries(codes PRIVATE shardwell::codes)

if(USE_STORE)
  add_executable(store store.cpp)
  target_link_libraries(store PRIVATE shardwell::store)
endif()
