# Builds `library` from the downloaded C files in `sources`. It is a folder of its own because a
# function may not enable a language.

enable_language(C)
add_library(${library} STATIC ${sources})
target_compile_definitions(${library} PRIVATE ZSTD_DISABLE_ASM)
target_compile_options(${library} PRIVATE -O3 -w)
set_target_properties(${library} PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD OFF)
