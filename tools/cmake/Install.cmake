# What `cmake --install` puts where. The result can be moved to another prefix.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_LIBDIR}/cmake/holdfast")

install(TARGETS holdfast_library EXPORT holdfast INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS holdfast_actors holdfast_machines holdfast_protocol EXPORT holdfast
        ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/holdfast")
install(DIRECTORY actors/library/include/ TYPE INCLUDE)

install(EXPORT holdfast NAMESPACE holdfast:: FILE holdfast-targets.cmake DESTINATION "${package_dir}")
write_basic_package_version_file(holdfast-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES tools/cmake/holdfast-config.cmake tools/cmake/FindCAF.cmake
              "${PROJECT_BINARY_DIR}/holdfast-config-version.cmake"
        DESTINATION "${package_dir}")

if(TARGET holdfast)
  install(TARGETS holdfast holdfast-sim)
  install(DIRECTORY scenarios DESTINATION "${CMAKE_INSTALL_DATADIR}/holdfast")
  # Laid out as in the repository, so that the links between them hold.
  install(FILES README.md CHANGELOG.md DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/holdfast")
  install(DIRECTORY docs examples DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/holdfast"
          PATTERN __pycache__ EXCLUDE PATTERN .pytest_cache EXCLUDE)
endif()
