# Installs the headers, and the package that find_package(shardwell) reads. No C++ library is
# installed: the package builds them in the project that uses it (see Libraries.cmake).

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_folder ${CMAKE_INSTALL_DATADIR}/cmake/shardwell)
write_basic_package_version_file(shardwellConfigVersion.cmake
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)

install(DIRECTORY include/shardwell TYPE INCLUDE)
install(TARGETS ${public_targets} EXPORT shardwellTargets
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT shardwellTargets NAMESPACE shardwell:: DESTINATION ${package_folder})
install(FILES cmake/shardwellConfig.cmake cmake/Dependencies.cmake cmake/Downloads.cmake
              cmake/Libraries.cmake cmake/RenameInlineCode.cmake
              ${PROJECT_BINARY_DIR}/shardwellConfigVersion.cmake
        DESTINATION ${package_folder})
install(DIRECTORY cmake/c_library DESTINATION ${package_folder})
install(FILES LICENSE TYPE DOC)
