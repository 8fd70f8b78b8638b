# Debian and Ubuntu ship CAF 0.17 without a CMake package. Defines CAF::core.

find_path(CAF_INCLUDE_DIR caf/actor_system.hpp)
find_library(CAF_CORE_LIBRARY caf_core)

if(CAF_INCLUDE_DIR)
  # The header gives 0.17.6 as 1706.
  file(STRINGS "${CAF_INCLUDE_DIR}/caf/config.hpp" CAF_VERSION REGEX "^#define CAF_VERSION ")
  string(REGEX MATCH "[0-9]+" CAF_VERSION "${CAF_VERSION}")
  if(NOT CAF_VERSION MATCHES "^17[0-9][0-9]$")
    message(FATAL_ERROR "Holdfast needs CAF 0.17, and ${CAF_INCLUDE_DIR} holds another version. "
                        "Set CAF_INCLUDE_DIR and CAF_CORE_LIBRARY to a copy of 0.17.")
  endif()
endif()

include(FindPackageHandleStandardArgs)
find_package_handle_standard_args(CAF REQUIRED_VARS CAF_CORE_LIBRARY CAF_INCLUDE_DIR)

if(CAF_FOUND AND NOT TARGET CAF::core)
  add_library(CAF::core UNKNOWN IMPORTED)
  set_target_properties(CAF::core PROPERTIES
    IMPORTED_LOCATION "${CAF_CORE_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${CAF_INCLUDE_DIR}")
endif()
