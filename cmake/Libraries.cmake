# The compiled libraries: the SIMD kernels, the codes, deduplication, the store and S3. Used by
# this project and by its installed package.
#
# They are always built in the project that links them, and never installed as binaries. So they
# get that project's compiler, standard library and sanitizers, and no ABI has to match.

include_guard(GLOBAL)

set(SHARDWELL_STORE_OPTIMIZATION -O2 CACHE STRING "-O0 builds sooner and runs slower")

# Makes the static library `target` run its own copies of inline functions and templates, and keeps
# the rest of the program from running them. Otherwise the linker keeps whichever copy it meets
# first, and a program built with -O0 would replace the library's optimised code with its own.
function(shardwell_keep_inline_code_private target)
  if(NOT CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    return()
  endif()
  # An object that is compiled for link-time optimisation has no symbols to rename yet.
  set_target_properties(${target} PROPERTIES INTERPROCEDURAL_OPTIMIZATION OFF)
  target_compile_options(${target} PRIVATE -fno-lto)
  add_custom_command(TARGET ${target} POST_BUILD VERBATIM COMMAND
    ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:${target}> -DSUFFIX=${target}
                     -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY}
                     -DWEAKEN=$<BOOL:$<TARGET_PROPERTY:${target},SHARDWELL_WEAKEN>>
                     -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/RenameInlineCode.cmake)
endfunction()

# Compiles `header` into libshardwell_NAME.a, but only if something links shardwell::compiled_NAME.
# That target also defines SHARDWELL_SEPARATE_NAME, so that its users see only declarations.
function(_shardwell_add_library name header optimization)
  set(library shardwell_compiled_${name})
  set(source ${CMAKE_CURRENT_BINARY_DIR}/shardwell_${name}.cpp)
  string(TOUPPER SHARDWELL_SEPARATE_${name} macro)

  file(CONFIGURE OUTPUT ${source} CONTENT "#include <shardwell/${header}>\n")
  add_library(${library} STATIC EXCLUDE_FROM_ALL ${source})
  target_compile_definitions(${library} PUBLIC ${macro})
  # MSVC refuses to optimise beside the run-time checks of its Debug builds.
  if(NOT MSVC)
    target_compile_options(${library} PRIVATE ${optimization})
  endif()
  target_link_libraries(${library} PRIVATE ${ARGN})
  set_target_properties(${library} PROPERTIES OUTPUT_NAME shardwell_${name} UNITY_BUILD OFF
                        POSITION_INDEPENDENT_CODE ON VISIBILITY_INLINES_HIDDEN ON)
  shardwell_keep_inline_code_private(${library})
  target_link_libraries(shardwell::compiled_${name} INTERFACE ${library})
endfunction()

# Defines shardwell::compiled_kernels, compiled_codes, compiled_dedup, compiled_store and
# compiled_s3. They are imported targets because the exported ones link them, and an export may not
# name a target of this build.
function(shardwell_add_libraries)
  if(NOT TARGET shardwell::compiled_kernels)
    add_library(shardwell::compiled_kernels INTERFACE IMPORTED GLOBAL)
    add_library(shardwell::compiled_codes INTERFACE IMPORTED GLOBAL)
    add_library(shardwell::compiled_dedup INTERFACE IMPORTED GLOBAL)
    add_library(shardwell::compiled_store INTERFACE IMPORTED GLOBAL)
    add_library(shardwell::compiled_s3 INTERFACE IMPORTED GLOBAL)
    _shardwell_add_library(kernels simd/kernels_source.hpp -O2 shardwell::codes_header_only)
    _shardwell_add_library(codes codes/codes_source.hpp -O2
                           shardwell::codes_header_only shardwell::compiled_kernels)
  endif()
  # Linking dependencies that are missing is an error, even for a library that is never built.
  get_target_property(found shardwell::store_dependencies SHARDWELL_FOUND)
  if(found AND NOT TARGET shardwell_compiled_store)
    _shardwell_add_library(store volume/store_source.hpp "${SHARDWELL_STORE_OPTIMIZATION}"
                           shardwell::codes shardwell::store_dependencies ${CMAKE_DL_LIBS})
    # The store's library has all that this one has, so that its users compile deduplication only
    # once. In a program that links both, the store's definitions win.
    _shardwell_add_library(dedup dedup/dedup_source.hpp "${SHARDWELL_STORE_OPTIMIZATION}"
                           shardwell::dedup_header_only shardwell::compiled_kernels)
    set_property(TARGET shardwell_compiled_dedup PROPERTY SHARDWELL_WEAKEN TRUE)
  endif()
  get_target_property(found shardwell::s3_dependencies SHARDWELL_FOUND)
  if(found AND NOT TARGET shardwell_compiled_s3)
    _shardwell_add_library(s3 device/s3_source.hpp "${SHARDWELL_STORE_OPTIMIZATION}"
                           shardwell::s3_header_only)
  endif()
endfunction()
