# The wheel, and building it through pip.

if(HOLDFAST_SANITIZE OR NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

set_target_properties(holdfast-portable PROPERTIES EXCLUDE_FROM_ALL OFF)
holdfast_python_suites(wheel CLASSES Packed Contained FromSource SKIP_IF "OK [(]skipped"
                       ENVIRONMENT "HOLDFAST_BUILD=${PROJECT_BINARY_DIR}")
