# Scenarios on real targets, through the built programs. One CTest entry a target.

foreach(suite Command Local Ssh Docker)
  string(TOLOWER ${suite} name)
  add_test(NAME replay.${name} COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v test_replay.${suite}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(replay.${name} PROPERTIES TIMEOUT 900
                       SKIP_REGULAR_EXPRESSION "[.] skipped [^\n]*can.*t run here"
                       ENVIRONMENT "HOLDFAST_SIM=$<TARGET_FILE:holdfast-sim>")
endforeach()
