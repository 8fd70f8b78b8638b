cmake_minimum_required(VERSION 3.25)
project(holdfast VERSION 0.1.0 DESCRIPTION "Persistent Python kernels on any machine" LANGUAGES CXX)

list(APPEND CMAKE_MODULE_PATH "${PROJECT_SOURCE_DIR}/tools/cmake")
include(Options)
include(Dependencies)

add_subdirectory(protocol)
add_subdirectory(actors)
add_subdirectory(faults)
add_subdirectory(tools)

if(HOLDFAST_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
