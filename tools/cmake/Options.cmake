# Build options, and the compiler settings that every target of ours shares.

option(HOLDFAST_PROGRAMS "Build holdfast and holdfast-sim" ${PROJECT_IS_TOP_LEVEL})
option(HOLDFAST_INSTALL "Add install rules" ${PROJECT_IS_TOP_LEVEL})
option(HOLDFAST_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(HOLDFAST_WERROR "Treat warnings as errors" ${PROJECT_IS_TOP_LEVEL})
option(HOLDFAST_UNITY "Compile the files of each folder together" ON)
set(HOLDFAST_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")

if(PROJECT_IS_TOP_LEVEL)
  if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
  endif()
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -fno-plt")
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
  find_program(CCACHE ccache)
  if(CCACHE)
    set(CMAKE_CXX_COMPILER_LAUNCHER "${CCACHE}")
  endif()
endif()

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)

# Designated initialisers leave out fields on purpose. GCC 12 raises -Wrestrict inside std::string.
if(PROJECT_IS_TOP_LEVEL)
  add_compile_options(-Wall -Wextra -Wpedantic)
endif()
add_compile_options(-Wno-missing-field-initializers $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict>)
if(HOLDFAST_WERROR)
  add_compile_options(-Werror)
endif()
if(HOLDFAST_SANITIZE)
  # The vptr check opens a pipe, so it reports false errors in the tests that use up all descriptors.
  add_compile_options(-fsanitize=${HOLDFAST_SANITIZE} -fno-sanitize=vptr -fno-sanitize-recover=all -g1)
  # GCC warns that TSan ignores Asio's fences. That can only add reports, not hide one.
  add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-tsan>)
  add_link_options(-fsanitize=${HOLDFAST_SANITIZE})
endif()

# Sets `variable` to the .cpp files under the given folders of the current directory.
function(holdfast_sources variable)
  list(TRANSFORM ARGN APPEND "/*.cpp" OUTPUT_VARIABLE patterns)
  list(TRANSFORM patterns REPLACE "^[.]/" "")
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${patterns})
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Makes each folder one translation unit, in every target of `directory` and below. Most of a small
# file's compile time goes to library headers, which a folder then reads once.
function(holdfast_unity_by_folder directory)
  get_property(targets DIRECTORY "${directory}" PROPERTY BUILDSYSTEM_TARGETS)
  foreach(target ${targets})
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    # Generated files stay alone, and so do those named one by one, which have relative paths.
    list(FILTER sources INCLUDE REGEX "^/")
    list(FILTER sources EXCLUDE REGEX "_(program|template)[.]cpp$")
    foreach(source ${sources})
      cmake_path(GET source PARENT_PATH folder)
      cmake_path(GET folder FILENAME group)
      # CAF's headers are the slowest of all, so every file that needs them shares one unit.
      if(source MATCHES "_actor[.]cpp$")
        set(group runtime)
      endif()
      set_source_files_properties("${source}" DIRECTORY "${directory}" PROPERTIES UNITY_GROUP ${group})
    endforeach()
  endforeach()
  get_property(children DIRECTORY "${directory}" PROPERTY SUBDIRECTORIES)
  foreach(child ${children})
    holdfast_unity_by_folder("${child}")
  endforeach()
endfunction()
