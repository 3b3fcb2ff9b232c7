# Keeps everything but the functions of the C headers inside the libraries.

# Makes the shared library `target` export only what the headers in the further arguments declare.
# Each name starts with one of `prefixes`, such as "ec|gf", and an underscore. On ELF its symbol gets
# `version`, unless that is "".
function(shardwell_export_only target version prefixes)
  set(text "")
  foreach(header IN LISTS ARGN)
    file(READ ${header} more)
    string(APPEND text "${more}")
  endforeach()
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
  # Comments and type definitions go. A function's name is then followed by its parameters, or is in
  # a list that follows the name of its type.
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")
  string(REGEX REPLACE "typedef[^;{]*({[^}]*})?[^;]*;" "" text "${text}")
  string(REPLACE ";" "," text "${text}")
  string(REGEX MATCHALL "[ \n](${prefixes})_[a-z0-9_]+[(,]" names "${text}")
  list(TRANSFORM names REPLACE "[ \n(,]" "")

  set(file ${CMAKE_CURRENT_BINARY_DIR}/${target}.def)
  if(WIN32)
    list(JOIN names "\n" lines)
    set(lines "EXPORTS\n${lines}")
    target_sources(${target} PRIVATE ${file})
  elseif(APPLE)
    list(TRANSFORM names PREPEND _)
    list(JOIN names "\n" lines)
    target_link_options(${target} PRIVATE LINKER:-exported_symbols_list,${file})
  else()
    list(JOIN names ";\n" lines)
    set(lines "${version} { global:\n${lines};\nlocal: *; };")
    # The library's own calls stay inside it, whatever else is loaded. It is never unloaded, because
    # its tables are made once, and its threads may outlive a handle. Binding a symbol on first use
    # would take kilobytes of the caller's stack.
    target_link_options(${target} PRIVATE
                        LINKER:--version-script=${file},-Bsymbolic,-z,nodelete,-z,now)
  endif()
  file(CONFIGURE OUTPUT ${file} CONTENT "${lines}\n")
  set_property(TARGET ${target} APPEND PROPERTY LINK_DEPENDS ${file})
endfunction()

# Renames every C++ symbol that the static library `target` defines. A program may then also use
# shardwell's C++ headers, of any version, and shares none of their code or variables with it.
function(shardwell_keep_cpp_private target)
  if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
    add_custom_command(TARGET ${target} POST_BUILD VERBATIM COMMAND
      ${CMAKE_COMMAND} -DLIBRARY=$<TARGET_FILE:${target}> -DSUFFIX=shardwell_c -DEVERYTHING=1
                       -DNM=${CMAKE_NM} -DOBJCOPY=${CMAKE_OBJCOPY}
                       -P ${PROJECT_SOURCE_DIR}/cmake/RenameInlineCode.cmake)
  endif()
endfunction()
