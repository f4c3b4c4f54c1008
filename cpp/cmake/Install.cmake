# The static library, its headers, and what find_package(arpal) reads.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/arpal")
install(TARGETS arpal EXPORT arpalTargets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(DIRECTORY include/ TYPE INCLUDE)
install(EXPORT arpalTargets NAMESPACE arpal:: DESTINATION "${package_dir}")
write_basic_package_version_file(arpalConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/arpalConfig.cmake "${CMAKE_CURRENT_BINARY_DIR}/arpalConfigVersion.cmake"
        DESTINATION "${package_dir}")
install(FILES "${PROJECT_SOURCE_DIR}/LICENSE" "${PROJECT_SOURCE_DIR}/NOTICE" TYPE DOC)
