# One CTest test for each backend and wire, so that a rig starts once and not for every test.

holdfast_sources(sources .)
add_executable(end_to_end_tests ${sources})
add_dependencies(end_to_end_tests holdfast)
target_link_libraries(end_to_end_tests PRIVATE holdfast_faults GTest::gmock GTest::gtest_main)
target_compile_definitions(end_to_end_tests PRIVATE HOLDFAST_PROGRAM="$<TARGET_FILE:holdfast>"
                           HOLDFAST_STAND_INS="${CMAKE_CURRENT_SOURCE_DIR}/stand_in")
target_compile_options(end_to_end_tests PRIVATE -O0)
set_target_properties(end_to_end_tests PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/tests")

foreach(place local ssh docker modal)
  foreach(wire stream files)
    add_test(NAME end_to_end.${place}_${wire} COMMAND end_to_end_tests --gtest_filter=*/${place}_${wire})
    set_tests_properties(end_to_end.${place}_${wire} PROPERTIES
      TIMEOUT 900 SKIP_REGULAR_EXPRESSION "(ssh|Docker) skipped: ")
  endforeach()
endforeach()

# On `files`, each exchange is a kubectl or a job step, which would double the time.
foreach(kind k8s slurm)
  holdfast_cluster_test(end_to_end.${kind}_stream ${kind} ./in_shards.sh 4
                        $<TARGET_FILE:end_to_end_tests> --gtest_filter=*/${kind}_stream)
endforeach()
