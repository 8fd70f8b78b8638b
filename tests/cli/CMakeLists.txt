# Python unittest suites that drive the built program, one CTest entry a file.

holdfast_python_suites(cli ENVIRONMENT "HOLDFAST=$<TARGET_FILE:holdfast>")
