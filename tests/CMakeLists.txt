# One GoogleTest program per folder: tests/gf/*_test.cpp make tests_gf.
#
# The target `tests` and the ctest label `quick` cover every folder but two, whose libraries are
# not always there: peers and simde. The label `emulated` runs the kernels on older x86 CPUs.

set(SHARDWELL_TESTS_OPTIMIZATION -O1 CACHE STRING "-O0 builds sooner and runs slower")

set(standalone_folders core simd gf codes)
set(store_also dedup device archive image)  # One program with store, whose fixtures they share.
set(emulated_folders simd gf codes shard)
set(emulated_cpus qemu64 Nehalem Haswell)  # SSE3 only; SSSE3; AVX2 without GFNI

if(CMAKE_CROSSCOMPILING)
  # The installed GoogleTest is for the wrong CPU, but Debian installs its sources too.
  set(google /usr/src/googletest/google)
  add_library(googletest STATIC ${google}test/src/gtest-all.cc ${google}mock/src/gmock-all.cc
                                ${google}mock/src/gmock_main.cc)
  add_library(GTest::gmock_main ALIAS googletest)
  target_include_directories(googletest SYSTEM PUBLIC ${google}test/include ${google}mock/include
                                               PRIVATE ${google}test ${google}mock)
  target_compile_options(googletest PRIVATE -O0 -w)
else()
  find_package(GTest REQUIRED CONFIG)
endif()

function(shardwell_add_tests folder label)
  set(patterns ${folder} ${${folder}_also})
  list(TRANSFORM patterns APPEND /*_test.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_executable(tests_${folder} EXCLUDE_FROM_ALL ${sources})
  set_target_properties(tests_${folder} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(tests_${folder} PRIVATE .)
  target_compile_definitions(tests_${folder} PRIVATE _GLIBCXX_ASSERTIONS)
  target_compile_options(tests_${folder} PRIVATE ${SHARDWELL_TESTS_OPTIMIZATION})
  target_link_libraries(tests_${folder} PRIVATE GTest::gmock_main ${ARGN})
  add_test(NAME ${folder} COMMAND tests_${folder} --gtest_brief=1)
  set_tests_properties(${folder} PROPERTIES LABELS ${label})
  if(label STREQUAL "quick")
    add_dependencies(tests tests_${folder})
  endif()
endfunction()

function(shardwell_add_emulated_tests folder)
  foreach(cpu IN LISTS emulated_cpus)
    add_test(NAME ${folder}.${cpu}
             COMMAND qemu-x86_64 -cpu ${cpu} $<TARGET_FILE:tests_${folder}> --gtest_brief=1)
    set_tests_properties(${folder}.${cpu} PROPERTIES LABELS emulated)
  endforeach()
endfunction()

function(shardwell_add_peer_tests)
  shardwell_find_peer(ISAL isa-l/erasure_code.h isal)
  shardwell_find_peer(GF_COMPLETE gf_complete.h gf_complete)
  shardwell_find_peer(JERASURE jerasure.h Jerasure)
  if(TARGET peer::ISAL AND TARGET peer::GF_COMPLETE AND TARGET peer::JERASURE)
    target_include_directories(peer::JERASURE INTERFACE ${SHARDWELL_JERASURE_INCLUDE_DIR}/jerasure)
    shardwell_add_tests(peers peers shardwell_kernels shardwell::store
                        peer::ISAL peer::JERASURE peer::GF_COMPLETE)
  endif()
endfunction()

add_custom_target(tests ALL)
file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)
list(REMOVE_ITEM folders ${store_also})

foreach(folder IN LISTS folders)
  if(folder IN_LIST standalone_folders)
    shardwell_add_tests(${folder} quick shardwell_kernels)
  elseif(CMAKE_CROSSCOMPILING)
    continue()
  elseif(folder STREQUAL "peers")
    shardwell_add_peer_tests()
  elseif(folder STREQUAL "simde")
    shardwell_add_tests(simde simde shardwell::codes)
    # SIMDe passes wide vectors by value in code that is not compiled for them.
    target_compile_options(tests_simde PRIVATE -Wno-psabi)
  elseif(folder STREQUAL "store")
    shardwell_add_tests(store quick shardwell_engine)
  else()
    shardwell_add_tests(${folder} quick shardwell_kernels shardwell::store)
  endif()
  if(folder IN_LIST emulated_folders AND CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
    shardwell_add_emulated_tests(${folder})
  endif()
endforeach()

# Trying every interleaving and every step of a crash takes minutes, so it has a label of its own,
# and is cut into parts that share the cores.
if(TARGET tests_store)
  set(exhaustive Race.*:EveryStep/*)
  set_tests_properties(store PROPERTIES ENVIRONMENT GTEST_FILTER=-${exhaustive} COST 100)
  foreach(part RANGE 10)
    add_test(NAME exhaustive.${part}
             COMMAND tests_store --gtest_brief=1 --gtest_filter=${exhaustive})
    set_tests_properties(exhaustive.${part} PROPERTIES LABELS exhaustive
                         ENVIRONMENT "GTEST_TOTAL_SHARDS=11;GTEST_SHARD_INDEX=${part}")
  endforeach()
endif()
