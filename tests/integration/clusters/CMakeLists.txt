# Each test_k8s*.py and test_slurm*.py runs beside a real cluster of its own.

foreach(kind k8s slurm)
  file(GLOB suites CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" "test_${kind}*.py")
  list(TRANSFORM suites REPLACE "^test_(.*)[.]py$" "\\1")
  foreach(suite ${suites})
    holdfast_cluster_test(clusters.${suite} ${kind} "${HOLDFAST_PYTHON}" -B -m unittest -v test_${suite})
    set_tests_properties(clusters.${suite} PROPERTIES ENVIRONMENT
      "HOLDFAST=$<TARGET_FILE:holdfast>;PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/../cli")
  endforeach()
endforeach()

add_test(NAME clusters.rig COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v test_rig
         WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(clusters.rig PROPERTIES TIMEOUT 900)
