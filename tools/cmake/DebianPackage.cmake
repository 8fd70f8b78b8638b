# The .deb that tools/deb makes: all that Install.cmake installs, under /usr.

set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
# Whatever the packager's umask.
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PACKAGE_CONTACT
    "Holdfast maintainers <maintainers@users.noreply.holdfast.example>")
set(CPACK_PACKAGE_DESCRIPTION [[
Holdfast keeps a Python kernel alive wherever it can run a command: locally,
over ssh or in a container. It survives dropped links, never runs a cell twice,
and says when state was lost and why.

This package has the holdfast and holdfast-sim programs, the C++ library and
the manual.]])

set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# The local and ssh backends, then what linking the library takes. The programs run without them.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS
    "python3 (>= 3.8), openssh-client, libcaf-dev, libre2-dev, libspdlog-dev, libdeflate-dev, pkgconf")
# The Docker backend, the rigs of holdfast-sim, plots, and building against the library.
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "docker.io, openssh-server, python3-matplotlib, cmake, g++")

include(CPack)
