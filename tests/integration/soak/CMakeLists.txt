# The short soak, with the replay suite's harness. One CTest entry a target.

holdfast_python_suites(soak CLASSES Command Local Ssh Docker
                       ENVIRONMENT "HOLDFAST_SIM=$<TARGET_FILE:holdfast-sim>"
                                   "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/integration/replay"
                       SKIP_IF "[.] skipped [^\n]*can.*t run here")
