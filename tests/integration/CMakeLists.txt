# The built programs and libraries, with real Python, sshd and containers.

holdfast_test_program(transport holdfast_faults)
holdfast_test_program(library holdfast::holdfast)
foreach(suite end_to_end cli python mcp replay soak bench notebooks released)
  add_subdirectory(${suite})
endforeach()
