# The far side, through the programs that the build embeds. HOLDFAST_TEST_PYTHON names its interpreter.

holdfast_python_suites(runner ENVIRONMENT "HOLDFAST_TEST_PROGRAMS=${PROJECT_BINARY_DIR}/protocol/embedded")
