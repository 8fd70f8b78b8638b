# `holdfast-sim chaos`, through the Python client and plain pipes. One CTest entry a class.

holdfast_python_suites(chaos CLASSES Local Example Ssh Docker
                       ENVIRONMENT "HOLDFAST_SIM=$<TARGET_FILE:holdfast-sim>"
                       SKIP_IF "[.] skipped [^\n]*can.*t run here")
