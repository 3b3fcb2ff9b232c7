# Appends .SUFFIX to the names of the inline functions and template instances in the static library
# LIBRARY, so that the linker does not merge them with other copies. Debuggers and profilers show
# such a name as "function [clone .SUFFIX]".
#
# Variables and type information keep their names. The program therefore still has one of each
# static, thread-local and inline variable, and exceptions and dynamic_cast work as before.
#
# With WEAKEN, its other functions become weak, so that another library may define them too.
# With EVERYTHING, all C++ symbols that it defines are renamed, which suits a C interface.
#
# usage: cmake -DLIBRARY=... -DSUFFIX=... -DNM=... -DOBJCOPY=... [-DWEAKEN=1] [-DEVERYTHING=1]
#              -P RenameInlineCode.cmake

cmake_minimum_required(VERSION 3.22)

# Each line of this format is: name | value | class | type | size | line | section
set(list_file ${LIBRARY}.symbols)
execute_process(COMMAND ${NM} --format=sysv --defined-only --no-sort ${LIBRARY}
                OUTPUT_FILE ${list_file} RESULT_VARIABLE nm_status)

set(inline_function "\\| +W +\\| +FUNC\\|")
# Virtual tables and other constants that hold addresses would lead back to the shared copies.
set(constant_table "\\| +[Vu] +\\|.*\\|\\.data\\.rel\\.ro")
# The variants of a constructor or destructor are merged as one group, which has a name of its own.
set(group_name "^_Z.*\\|\\.group$")
if(EVERYTHING)
  # DW.ref.NAME is where an exception handler finds the type information NAME.
  file(STRINGS ${list_file} symbols REGEX "^(DW\\.ref\\.)?_Z[^|]*\\|[^|]*\\| +[A-Zu] |${group_name}")
else()
  file(STRINGS ${list_file} symbols REGEX "${inline_function}|${constant_table}|${group_name}")
  list(FILTER symbols EXCLUDE REGEX "^_ZTI")  # Type information
endif()

set(weakened "")
if(WEAKEN)
  file(STRINGS ${list_file} weakened REGEX "\\| +T +\\| +FUNC\\|")
  list(TRANSFORM weakened REPLACE "^([^ |]+).*$" "--weaken-symbol=\\1")
endif()

list(TRANSFORM symbols REPLACE "^([^ |]+).*$" "\\1 \\1.${SUFFIX}")
list(REMOVE_DUPLICATES symbols)
list(JOIN symbols "\n" renames)
file(WRITE ${list_file} "${renames}\n")
execute_process(COMMAND ${OBJCOPY} --redefine-syms=${list_file} ${weakened} ${LIBRARY}
                RESULT_VARIABLE objcopy_status)
file(REMOVE ${list_file})

# The library is correct without the renaming, so a toolchain that cannot do it may still build.
if(NOT nm_status EQUAL 0 OR NOT objcopy_status EQUAL 0)
  message(WARNING "nm or objcopy is missing or cannot read ${LIBRARY}, so it may run more slowly "
                  "in a program that is not optimised. Set CMAKE_NM and CMAKE_OBJCOPY")
endif()
