# How Holdfast is built and installed.

add_test(NAME scripts.run_test_and_packages COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/scripts/scripts_test.sh")
add_subdirectory(packages)
add_subdirectory(docs)
add_subdirectory(wheel)
