# The Python package against the built program. For another interpreter, run `PYTHON -m unittest` here.

holdfast_python_suites(python ENVIRONMENT "HOLDFAST_PROGRAM=$<TARGET_FILE:holdfast>")
