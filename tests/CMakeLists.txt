find_package(GTest REQUIRED)
find_package(rapidcheck REQUIRED)
include(GoogleTest)

# A GoogleTest program made of the .cpp files in `folder`.
function(holdfast_test_program folder)
  holdfast_sources(sources ${folder})
  add_executable(${folder}_tests ${sources})
  target_link_libraries(${folder}_tests PRIVATE GTest::gmock GTest::gtest_main ${ARGN})
  set_target_properties(${folder}_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  # Optimising test bodies would double the build time and speed up nothing.
  target_compile_options(${folder}_tests PRIVATE -O0)
  gtest_discover_tests(${folder}_tests TEST_PREFIX "${folder}." DISCOVERY_MODE PRE_TEST
                       NO_PRETTY_VALUES PROPERTIES TIMEOUT 300)
endfunction()

# One test for each test_NAME.py in `folder`, named `folder`.NAME. With CLASSES, one for each of those
# classes of test_`folder`.py instead. A test whose output matches SKIP_IF counts as skipped.
function(holdfast_python_suites folder)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "SKIP_IF" "CLASSES;ENVIRONMENT")
  set(directory "${PROJECT_SOURCE_DIR}/tests/${folder}")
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

holdfast_test_program(unit holdfast_protocol rapidcheck)
holdfast_test_program(transport holdfast_faults)
add_subdirectory(end_to_end)

add_test(NAME scripts.run_test_and_packages COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/scripts/scripts_test.sh")

# The far side, through the programs that the build embeds. HOLDFAST_TEST_PYTHON names its interpreter.
holdfast_python_suites(runner ENVIRONMENT "HOLDFAST_TEST_PROGRAMS=${PROJECT_BINARY_DIR}/protocol")

add_subdirectory(cli)
add_subdirectory(python)
add_subdirectory(mcp)
add_subdirectory(replay)
add_subdirectory(soak)
add_subdirectory(bench)
add_subdirectory(simulation)

holdfast_test_program(stories holdfast_faults)
add_subdirectory(stories)

holdfast_test_program(library holdfast::holdfast)
add_subdirectory(packages)
add_subdirectory(fuzz)
