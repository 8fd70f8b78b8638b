# What users install or build against, tried from outside the checkout.

# Sanitized libraries link only into sanitized programs, and are never shipped.
if(HOLDFAST_SANITIZE OR NOT HOLDFAST_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# With the same flags, the FetchContent build finds its objects in ccache.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(flags "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} -Wall -Wextra -Wpedantic")

holdfast_python_suites(packages CLASSES Installed Debian Fetched SKIP_IF "[.] skipped "
                       ENVIRONMENT "HOLDFAST_BUILD=${PROJECT_BINARY_DIR}" "HOLDFAST_FLAGS=${flags}"
                                   "HOLDFAST_WERROR=${HOLDFAST_WERROR}" "CXX=${CMAKE_CXX_COMPILER}")
# Both write the build tree's install manifest.
set_tests_properties(packages.installed packages.debian PROPERTIES RESOURCE_LOCK install_manifest)
