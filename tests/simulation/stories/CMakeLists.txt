# What a person reads and writes: scenario files, stories, timelines, imports and shrinking.

holdfast_python_suites(stories ENVIRONMENT "HOLDFAST=$<TARGET_FILE:holdfast>"
                       "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/integration/cli")
