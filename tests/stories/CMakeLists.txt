# What a person reads and writes: scenario files, stories, timelines, imports and shrinking.

file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite ${suites})
  cmake_path(GET suite STEM module)
  string(REPLACE "test_" "stories." name ${module})
  add_test(NAME ${name} COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v ${module}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 600 ENVIRONMENT
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli;HOLDFAST=$<TARGET_FILE:holdfast>")
endforeach()
