# One program per source file: bench/codes/codec.cpp makes bench_codec.

find_package(benchmark REQUIRED CONFIG)
shardwell_find_peer(ISAL isa-l/erasure_code.h isal)
shardwell_find_peer(GF_COMPLETE gf_complete.h gf_complete)
add_custom_target(benchmarks)

# Earlier versions lack GFNI, so beating them would show nothing.
if(TARGET peer::ISAL)
  file(STRINGS ${SHARDWELL_ISAL_INCLUDE_DIR}/isa-l.h parts REGEX "define ISAL_M.*_VERSION [0-9]")
  string(REGEX MATCHALL "[0-9]+" parts "${parts}")
  list(JOIN parts . isal_version)
endif()
if(isal_version VERSION_GREATER_EQUAL 2.32)
  set(isal peer::ISAL)
  target_compile_definitions(peer::ISAL INTERFACE SHARDWELL_ISAL_VERSION="${isal_version}")
else()
  message(NOTICE "ISA-L 2.32 or later was not found, so the benchmarks leave it out")
endif()

file(GLOB sources CONFIGURE_DEPENDS *.cpp */*.cpp)
foreach(source IN LISTS sources)
  cmake_path(GET source STEM name)
  add_executable(bench_${name} ${source})
  target_include_directories(bench_${name} PRIVATE .)
  target_compile_definitions(bench_${name} PRIVATE NDEBUG)
  target_compile_options(bench_${name} PRIVATE -O2)
  target_link_libraries(bench_${name} PRIVATE
    shardwell::codes shardwell::store_header_only benchmark::benchmark ${CMAKE_DL_LIBS}
    ${isal} $<TARGET_NAME_IF_EXISTS:peer::GF_COMPLETE>)
  add_dependencies(benchmarks bench_${name})
endforeach()

target_link_libraries(bench_c_libraries PRIVATE shardwell::c)
target_compile_definitions(bench_c_libraries PRIVATE
                           SHARDWELL_OUR_ISAL="$<TARGET_FILE:shardwell_isal>")
add_dependencies(bench_c_libraries shardwell_isal)
