# One GoogleTest program per folder: tests/gf/*_test.cpp make tests_gf.

find_package(GTest REQUIRED CONFIG)
add_custom_target(tests)

function(shardwell_add_tests folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*_test.cpp)
  add_executable(tests_${folder} ${sources})
  target_include_directories(tests_${folder} PRIVATE .)
  target_compile_definitions(tests_${folder} PRIVATE _GLIBCXX_ASSERTIONS)
  target_link_libraries(tests_${folder} PRIVATE GTest::gmock_main ${ARGN})
  add_test(NAME ${folder} COMMAND tests_${folder} --gtest_brief=1)
  add_dependencies(tests tests_${folder})
endfunction()

file(GLOB folders CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} */*_test.cpp)
list(TRANSFORM folders REPLACE "/.*" "")
list(REMOVE_DUPLICATES folders)

foreach(folder IN LISTS folders)
  if(folder MATCHES "^(core|simd|gf|codes)$")
    shardwell_add_tests(${folder} shardwell_kernels)
  elseif(NOT folder MATCHES "^(peers|simde)$")
    shardwell_add_tests(${folder} shardwell_kernels shardwell::store)
  elseif(SHARDWELL_BUILD_PEER_TESTS AND folder STREQUAL "simde")
    shardwell_add_tests(simde shardwell::codes)
    # SIMDe passes wide vectors by value in code that is not compiled for them.
    target_compile_options(tests_simde PRIVATE -Wno-psabi)
  elseif(SHARDWELL_BUILD_PEER_TESTS)
    shardwell_find_peer(ISAL isa-l/erasure_code.h isal)
    shardwell_find_peer(GF_COMPLETE gf_complete.h gf_complete)
    shardwell_find_peer(JERASURE jerasure.h Jerasure)
    target_include_directories(peer::JERASURE INTERFACE ${SHARDWELL_JERASURE_INCLUDE_DIR}/jerasure)
    shardwell_add_tests(peers shardwell_kernels shardwell::store
                        peer::ISAL peer::JERASURE peer::GF_COMPLETE)
  endif()
endforeach()
