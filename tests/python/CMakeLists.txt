# The Python package against the built program. For another interpreter, run `PYTHON -m unittest` here.

file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite ${suites})
  cmake_path(GET suite STEM module)
  string(REPLACE "test_" "python." name ${module})
  add_test(NAME ${name} COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v ${module}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES TIMEOUT 600
                       ENVIRONMENT "HOLDFAST_PROGRAM=$<TARGET_FILE:holdfast>")
endforeach()
