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

holdfast_test_program(unit holdfast_protocol rapidcheck)
holdfast_test_program(transport holdfast_faults)
add_subdirectory(end_to_end)

add_test(NAME scripts.run_test_and_packages COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/scripts/scripts_test.sh")

# The far side, through the programs that the build embeds. HOLDFAST_TEST_PYTHON names its interpreter.
foreach(topic wire death python output tools once)
  add_test(NAME runner.${topic} COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v test_${topic}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/runner")
  set_tests_properties(runner.${topic} PROPERTIES TIMEOUT 300
                       ENVIRONMENT "HOLDFAST_TEST_PROGRAMS=${PROJECT_BINARY_DIR}/protocol")
endforeach()

add_subdirectory(cli)
add_subdirectory(python)
add_subdirectory(mcp)
add_subdirectory(replay)
add_subdirectory(simulation)

holdfast_test_program(stories holdfast_faults)
add_subdirectory(stories)

holdfast_test_program(library holdfast::holdfast)
add_subdirectory(packages)
