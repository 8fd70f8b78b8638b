cmake_minimum_required(VERSION 3.25)
project(holdfast VERSION 0.2.0 DESCRIPTION "Persistent Python kernels on any machine" LANGUAGES CXX)

# First, because a parent project may have modules of the same names.
list(PREPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/tools/cmake")
include(Options)
include(Dependencies)

add_subdirectory(protocol)
add_subdirectory(actors)

if(HOLDFAST_PROGRAMS OR HOLDFAST_TESTS)
  add_subdirectory(faults)
  add_subdirectory(tools)
endif()

if(HOLDFAST_INSTALL)
  include(Install)
  if(PROJECT_IS_TOP_LEVEL AND TARGET holdfast)
    include(DebianPackage)
  endif()
endif()

if(HOLDFAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(HOLDFAST_UNITY)
  holdfast_unity_by_folder("${PROJECT_SOURCE_DIR}")
endif()
