# The actors in the simulator, and the tools around it.

file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(simulation_tests ${sources})
target_link_libraries(simulation_tests PRIVATE GTest::gmock GTest::gtest_main holdfast_faults rapidcheck)
target_compile_definitions(simulation_tests PRIVATE HOLDFAST_SIM="$<TARGET_FILE:holdfast-sim>")
add_dependencies(simulation_tests holdfast-sim)
target_link_libraries(simulation_tests PRIVATE PkgConfig::DEFLATE)
target_compile_definitions(simulation_tests PRIVATE HOLDFAST_TRANSCRIPTS="${PROJECT_SOURCE_DIR}/tests/transcripts")
set_target_properties(simulation_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
# At -O0 its copies of shared templates would slow the simulator down threefold.
target_compile_options(simulation_tests PRIVATE -O1)
gtest_discover_tests(simulation_tests TEST_PREFIX "simulation." DISCOVERY_MODE PRE_TEST
                     NO_PRETTY_VALUES PROPERTIES TIMEOUT 900)

add_test(NAME simulation.mutants_still_apply
         COMMAND "${HOLDFAST_PYTHON}" "${PROJECT_SOURCE_DIR}/tools/mutants" --check)
add_subdirectory(mutation)

holdfast_test_program(stories holdfast_faults)
add_subdirectory(stories)
