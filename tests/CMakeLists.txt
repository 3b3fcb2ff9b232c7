# The GoogleTest programs. Each folder that is named below has its own: tests/gf/*_test.cpp make
# tests_gf. All other folders make tests_store, since they include much the same headers, and
# compiling those is most of a program's cost.
#
# The target `tests` and the ctest label `quick` cover every program but two, whose libraries are
# not always there: peers and simde. The label `emulated` runs the kernels on older x86 CPUs, and
# `large` what takes too long for the quick suite.
#
# With SHARDWELL_TEST_CODES_ONLY one program, tests_portable, takes their place. It tests the part of
# the library that needs neither Linux nor another library. SHARDWELL_BUILD_C adds tests_c to either.

option(SHARDWELL_TEST_CODES_ONLY "Test only the layers from core to codes, and the chunker"
       ${CMAKE_CROSSCOMPILING})
set(SHARDWELL_TESTS_OPTIMIZATION -O1 CACHE STRING "-O0 builds sooner and runs slower")

set(codes_folders simd gf codes)
set(separate_folders tune reliability vault)  # tools/tidy.py names them too.
set(emulated_folders simd gf codes shard)
set(emulated_cpus qemu64 Nehalem Haswell)  # SSE3 only; SSSE3; AVX2 without GFNI

# An installed GoogleTest suits only the system's own compiler, but Debian installs its sources too.
set(SHARDWELL_GOOGLETEST_SOURCE /usr/src/googletest CACHE PATH "For SHARDWELL_TEST_CODES_ONLY")
if(SHARDWELL_TEST_CODES_ONLY AND EXISTS ${SHARDWELL_GOOGLETEST_SOURCE})
  set(google ${SHARDWELL_GOOGLETEST_SOURCE}/google)
  add_library(googletest STATIC ${google}test/src/gtest-all.cc ${google}mock/src/gmock-all.cc
                                ${google}mock/src/gmock_main.cc)
  add_library(GTest::gmock_main ALIAS googletest)
  target_include_directories(googletest SYSTEM PUBLIC ${google}test/include ${google}mock/include
                                               PRIVATE ${google}test ${google}mock)
  target_compile_options(googletest PRIVATE -w)
  find_package(Threads REQUIRED)
  target_link_libraries(googletest PUBLIC Threads::Threads)
else()
  find_package(GTest REQUIRED CONFIG)
endif()

# Makes the program tests_NAME from the tests in the folder NAME and in any further FOLDERS
# and FILES.
function(shardwell_add_tests name label)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "FOLDERS;FILES;LINK")
  set(patterns ${name} ${arg_FOLDERS})
  list(TRANSFORM patterns APPEND /*_test.cpp)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_executable(tests_${name} EXCLUDE_FROM_ALL ${sources} ${arg_FILES})
  set_target_properties(tests_${name} PROPERTIES UNITY_BUILD_BATCH_SIZE 0)
  target_include_directories(tests_${name} PRIVATE .)
  target_compile_definitions(tests_${name} PRIVATE _GLIBCXX_ASSERTIONS)
  if(NOT MSVC)
    target_compile_options(tests_${name} PRIVATE ${SHARDWELL_TESTS_OPTIMIZATION})
  endif()
  target_link_libraries(tests_${name} PRIVATE GTest::gmock_main ${arg_LINK})
  add_test(NAME ${name} COMMAND tests_${name} --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES LABELS ${label})
  if(label STREQUAL "quick")
    add_dependencies(tests tests_${name})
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
    shardwell_add_tests(peers peers LINK shardwell::codes shardwell::store_header_only
                        peer::ISAL peer::JERASURE peer::GF_COMPLETE)
  endif()
endfunction()

add_custom_target(tests ALL)

if(SHARDWELL_BUILD_C)
  # A static library, so that the tests' operator new serves it on every platform.
  set(c_folder c/without_store)
  if(TARGET shardwell_c_store)
    set(c_folder c/store)
  endif()
  shardwell_add_tests(c quick FOLDERS ${c_folder} LINK shardwell::c_static shardwell::isal)
  if(WIN32)  # There a program finds a DLL in its working folder.
    set_tests_properties(c PROPERTIES WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/c)
  endif()
endif()

if(SHARDWELL_TEST_CODES_ONLY)
  shardwell_add_tests(portable quick FOLDERS core ${codes_folders} FILES dedup/chunker_test.cpp
                      LINK shardwell::codes)
  # Every alignment would take most of the time, in a program that is often emulated.
  target_compile_definitions(tests_portable PRIVATE SHARDWELL_TEST_ALIGNMENT_STEP=9)
  return()
endif()

# This program takes the longest to compile, so it comes first and the others fill the second core.
file(GLOB store_folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM store_folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES store_folders)
list(REMOVE_ITEM store_folders ${codes_folders} ${separate_folders} c shard store s3 peers simde)
shardwell_add_tests(store quick FOLDERS ${store_folders} LINK shardwell::store)
add_test(NAME store.large COMMAND tests_store --gtest_brief=1 --gtest_also_run_disabled_tests
                                  --gtest_filter=VolumeIndex.DISABLED_*)
set_tests_properties(store.large PROPERTIES LABELS large)

foreach(folder IN LISTS codes_folders)
  shardwell_add_tests(${folder} quick LINK shardwell::codes)
endforeach()
shardwell_add_tests(shard quick LINK shardwell::shard)
foreach(folder IN LISTS separate_folders)
  shardwell_add_tests(${folder} quick LINK shardwell::store)
endforeach()

if(TARGET shardwell_compiled_s3)
  # These need no server. tests/python/project/test_s3_in_cpp.py runs those that do.
  shardwell_add_tests(s3 quick LINK shardwell::s3)
endif()

shardwell_add_peer_tests()
shardwell_add_tests(simde simde LINK shardwell::codes_header_only)
# SIMDe passes wide vectors by value in code that is not compiled for them.
target_compile_options(tests_simde PRIVATE -Wno-psabi)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  foreach(folder IN LISTS emulated_folders)
    shardwell_add_emulated_tests(${folder})
  endforeach()
endif()

# Trying every interleaving, every step of a crash and every pause of a large store takes minutes, so
# it has a label of its own. It, and the rest of the store's tests, are cut into parts that share
# the cores.
set(exhaustive Race.*:EveryStep/*:SmallAndLarge/CheckpointsAtSize.*/1)
set(rest "GTEST_FILTER=-${exhaustive};GTEST_TOTAL_SHARDS=2;GTEST_SHARD_INDEX")
add_test(NAME store.1 COMMAND tests_store --gtest_brief=1)
set_tests_properties(store PROPERTIES ENVIRONMENT "${rest}=0" COST 100)
set_tests_properties(store.1 PROPERTIES ENVIRONMENT "${rest}=1" COST 100 LABELS quick)
foreach(part RANGE 10)
  add_test(NAME exhaustive.${part} COMMAND tests_store --gtest_brief=1 --gtest_filter=${exhaustive})
  set_tests_properties(exhaustive.${part} PROPERTIES LABELS exhaustive
                       ENVIRONMENT "GTEST_TOTAL_SHARDS=11;GTEST_SHARD_INDEX=${part}")
endforeach()
add_test(NAME exhaustive.less COMMAND tests_codes --gtest_brief=1 --gtest_also_run_disabled_tests
                                      --gtest_filter=Less.DISABLED_*)
set_tests_properties(exhaustive.1 PROPERTIES COST 100)  # It has the longest test.
set_tests_properties(exhaustive.less PROPERTIES LABELS exhaustive)
