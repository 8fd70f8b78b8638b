find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# A GoogleTest program made of the .cpp files in `folder`, below the current directory.
function(holdfast_test_program folder)
  holdfast_sources(sources ${folder})
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  set_target_properties(${folder}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")
  # Optimising test bodies would double the build time and speed up nothing.
  target_compile_options(${folder}_tests PRIVATE -O0)
  gtest_discover_tests(${folder}_tests TEST_PREFIX "${folder}." DISCOVERY_MODE PRE_TEST
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

# One test for each test_NAME.py in the current directory, named `folder`.NAME. With CLASSES, one for
# each of those classes of test_`folder`.py instead. Output that matches SKIP_IF counts as a skip.
function(holdfast_python_suites folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SKIP_IF" "CLASSES;ENVIRONMENT")
  set(directory "${CMAKE_CURRENT_SOURCE_DIR}")
  if(arg_CLASSES)
    list(TRANSFORM arg_CLASSES PREPEND "test_${folder}." OUTPUT_VARIABLE suites)
  else()
    file(GLOB suites CONFIGURE_DEPENDS RELATIVE "${directory}" "${directory}/test_*.py")
    list(TRANSFORM suites REPLACE "[.]py$" "")
  endif()
  foreach(suite ${suites})
    string(REGEX REPLACE "^test_(.*[.])?" "${folder}." name ${suite})
    string(TOLOWER ${name} name)
    add_test(NAME ${name} COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v ${suite}
             WORKING_DIRECTORY "${directory}")
    set_tests_properties(${name} PROPERTIES TIMEOUT 900 ENVIRONMENT "${arg_ENVIRONMENT}")
    if(arg_SKIP_IF)
      set_tests_properties(${name} PROPERTIES SKIP_REGULAR_EXPRESSION "${arg_SKIP_IF}")
    endif()
  endforeach()
endfunction()

holdfast_test_program(unit holdfast_actors rapidcheck)
# No request can make an actor fail, so how MCP tells of that is tested without the program.
target_sources(unit_tests PRIVATE ../tools/holdfast/mcp/tool_result.cpp)
foreach(level runner simulation integration packaging fuzz)
  add_subdirectory(${level})
endforeach()
