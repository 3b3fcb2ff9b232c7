# Installs the C libraries, their headers, their pkg-config files and their CMake targets.

set(isal_headers_folder ${CMAKE_INSTALL_INCLUDEDIR}/shardwell_isal)
install(FILES ${PROJECT_SOURCE_DIR}/include/shardwell.h TYPE INCLUDE)
install(DIRECTORY isal/include/ DESTINATION ${isal_headers_folder})
install(TARGETS shardwell_c shardwell_c_static EXPORT shardwellCTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(TARGETS shardwell_isal EXPORT shardwellCTargets INCLUDES DESTINATION ${isal_headers_folder})
install(EXPORT shardwellCTargets NAMESPACE shardwell:: DESTINATION ${package_folder})

if(CMAKE_EXECUTABLE_FORMAT STREQUAL "ELF")
  # For programs that load ISA-L by its name. They find this only if the folder is on their path.
  set(link ${CMAKE_CURRENT_BINARY_DIR}/installed/libisal.so.2)
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/installed)
  file(CREATE_LINK ../libshardwell_isal.so.${abi_version} ${link} SYMBOLIC)
  install(FILES ${link} DESTINATION ${CMAKE_INSTALL_LIBDIR}/shardwell_isal)
endif()

# Its paths are relative to the file, so that the prefix can be chosen, or changed, after building.
function(shardwell_install_pkg_config name description headers private)
  file(RELATIVE_PATH to_headers ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  list(TRANSFORM private PREPEND -l)
  list(JOIN private " " private)
  configure_file(library.pc.in ${name}.pc @ONLY)
  install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

shardwell_install_pkg_config(shardwell "Erasure codes and deduplication" "" "${system_libraries}")
shardwell_install_pkg_config(shardwell_isal "ISA-L's erasure-code functions, by shardwell"
                             /shardwell_isal "")
