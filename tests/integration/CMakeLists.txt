# The built programs and libraries, with real Python, sshd, containers and clusters.

# A test that runs its command beside a real cluster, where `kind` is k8s or slurm.
function(holdfast_cluster_test name kind)
  add_test(NAME ${name} COMMAND "${PROJECT_SOURCE_DIR}/faults/rigs/with_cluster" ${kind} ${ARGN}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 900 SKIP_RETURN_CODE 77)
endfunction()

holdfast_test_program(transport holdfast_faults)
holdfast_test_program(library holdfast::holdfast)
foreach(suite end_to_end cli python mcp replay chaos soak bench notebooks released clusters)
  add_subdirectory(${suite})
endforeach()
