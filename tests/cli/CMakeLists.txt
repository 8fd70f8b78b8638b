# Python unittest suites that drive the built program, one CTest entry a file.

file(GLOB suites CONFIGURE_DEPENDS test_*.py)
foreach(suite ${suites})
  cmake_path(GET suite STEM module)
  string(REPLACE "test_" "cli." name ${module})
  add_test(NAME ${name} COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v ${module}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(${name} PROPERTIES ENVIRONMENT "HOLDFAST=$<TARGET_FILE:holdfast>" TIMEOUT 600)
endforeach()
