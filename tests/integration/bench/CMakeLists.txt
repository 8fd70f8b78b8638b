# That the benchmark measures every row. How fast anything is, is not tested.

add_test(NAME bench.quick COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v test_bench
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(bench.quick PROPERTIES TIMEOUT 600
                     ENVIRONMENT "HOLDFAST_PROGRAMS=$<TARGET_FILE_DIR:holdfast>")
