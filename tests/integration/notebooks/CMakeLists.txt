# That tools/notebooks reports what Holdfast loses beside ipykernel, and nothing else.

holdfast_python_suites(notebooks ENVIRONMENT "HOLDFAST_PROGRAM=$<TARGET_FILE:holdfast>")
