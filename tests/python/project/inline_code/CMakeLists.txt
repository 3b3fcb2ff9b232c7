# An optimised library and an unoptimised program that both compile the functions of shared.hpp.

cmake_minimum_required(VERSION 3.22)
project(inline_code LANGUAGES CXX)
include(${SHARDWELL_SOURCE}/cmake/Libraries.cmake)
set(CMAKE_CXX_STANDARD 20)

add_library(library STATIC library.cpp)
target_compile_options(library PRIVATE -O2 -fno-inline)
set_target_properties(library PROPERTIES POSITION_INDEPENDENT_CODE ON)
shardwell_keep_inline_code_private(library)

add_executable(program program.cpp)
target_link_libraries(program PRIVATE library)
