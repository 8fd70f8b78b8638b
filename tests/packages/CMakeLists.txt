# What users install or build against, tried from outside the checkout.

# Sanitized libraries link only into sanitized programs, and are never shipped.
if(HOLDFAST_SANITIZE OR NOT HOLDFAST_INSTALL OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

# With the same flags, the FetchContent build finds its objects in ccache.
string(TOUPPER "${CMAKE_BUILD_TYPE}" build_type)
set(flags "${CMAKE_CXX_FLAGS} ${CMAKE_CXX_FLAGS_${build_type}} -Wall -Wextra -Wpedantic")

foreach(suite Installed Debian Fetched)
  string(TOLOWER ${suite} name)
  add_test(NAME packages.${name} COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v test_packages.${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(packages.${name} PROPERTIES TIMEOUT 900 SKIP_REGULAR_EXPRESSION "[.] skipped "
    ENVIRONMENT "HOLDFAST_BUILD=${PROJECT_BINARY_DIR};HOLDFAST_FLAGS=${flags};HOLDFAST_WERROR=${HOLDFAST_WERROR};CXX=${CMAKE_CXX_COMPILER}")
endforeach()
# Both write the build tree's install manifest.
set_tests_properties(packages.installed packages.debian PROPERTIES RESOURCE_LOCK install_manifest)
