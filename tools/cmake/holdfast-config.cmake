# For find_package(holdfast). The library is static, so what it links has to be found too.

# A function, so that the caller's variables stay as they are.
function(_holdfast_find_dependencies)
  list(PREPEND CMAKE_MODULE_PATH "${CMAKE_CURRENT_FUNCTION_LIST_DIR}")
  find_package(Threads QUIET)
  find_package(CAF MODULE QUIET)
  if(NOT TARGET spdlog::spdlog)
    find_package(spdlog QUIET)
  endif()
  find_package(PkgConfig QUIET)
  if(PKG_CONFIG_FOUND)
    pkg_check_modules(RE2 QUIET IMPORTED_TARGET re2)
    pkg_check_modules(DEFLATE QUIET IMPORTED_TARGET libdeflate)
  endif()
endfunction()
_holdfast_find_dependencies()

foreach(_holdfast_needed Threads::Threads CAF::core PkgConfig::DEFLATE spdlog::spdlog PkgConfig::RE2)
  if(NOT TARGET ${_holdfast_needed})
    set(holdfast_FOUND FALSE)
    string(CONCAT holdfast_NOT_FOUND_MESSAGE "Holdfast links ${_holdfast_needed}, which was not found. "
           "On Debian: apt install libcaf-dev libre2-dev libspdlog-dev libdeflate-dev pkgconf")
    return()
  endif()
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/holdfast-targets.cmake")
