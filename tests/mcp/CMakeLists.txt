# `holdfast mcp`: by hand on the wire, and through the official clients that tools/test installs.

set(environment "HOLDFAST=$<TARGET_FILE:holdfast>" "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli"
                "HOLDFAST_MCP_CLIENTS=${PROJECT_BINARY_DIR}/mcp-clients")
foreach(topic protocol cells clients)
  add_test(NAME mcp.${topic} COMMAND "${HOLDFAST_PYTHON}" -B -m unittest -v test_${topic}
           WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(mcp.${topic} PROPERTIES ENVIRONMENT "${environment}" TIMEOUT 600)
endforeach()
set_tests_properties(mcp.clients PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
