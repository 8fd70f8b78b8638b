# The tool that makes mutants.

holdfast_python_suites(mutation ENVIRONMENT "PYTHONPATH=${PROJECT_SOURCE_DIR}/tools" "CXX=${CMAKE_CXX_COMPILER}")
