# Python unittest suites that drive the built program, one CTest entry a file.

# Kernels inherit it, and Python has no sanitizer's runtime.
add_library(slow_disk MODULE slow_disk.cpp)
target_compile_options(slow_disk PRIVATE -fno-sanitize=all -U_FORTIFY_SOURCE)
target_link_options(slow_disk PRIVATE -fno-sanitize=all)
target_link_libraries(slow_disk PRIVATE ${CMAKE_DL_LIBS})
set_target_properties(slow_disk PROPERTIES LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")

holdfast_python_suites(cli ENVIRONMENT "HOLDFAST=$<TARGET_FILE:holdfast>")
