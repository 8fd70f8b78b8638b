# Files that released versions wrote, which every later one has to read.

holdfast_python_suites(released ENVIRONMENT "HOLDFAST=$<TARGET_FILE:holdfast>"
                       "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/integration/cli:${PROJECT_SOURCE_DIR}/tests/simulation/stories")
