# `holdfast mcp`: by hand on the wire, and through the official clients that tools/test installs.

set(environment "HOLDFAST=$<TARGET_FILE:holdfast>" "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/integration/cli"
                "HOLDFAST_MCP_CLIENTS=${PROJECT_BINARY_DIR}/mcp-clients")
holdfast_python_suites(mcp ENVIRONMENT ${environment})
set_tests_properties(mcp.clients mcp.job PROPERTIES SKIP_REGULAR_EXPRESSION "OK \\(skipped=")
