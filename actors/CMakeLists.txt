# The five actors, and the real world that they run in.

holdfast_sources(sources .)
add_library(holdfast_actors STATIC ${sources})
target_include_directories(holdfast_actors SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
target_link_libraries(holdfast_actors
  PUBLIC holdfast_protocol
  PRIVATE CAF::core spdlog::spdlog Threads::Threads)

# The bridge to Modal's Python SDK, as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS real/modal/bridge.py)
file(READ real/modal/bridge.py modal_bridge)
configure_file(real/modal/bridge_program.cpp.in bridge_program.cpp @ONLY)
target_sources(holdfast_actors PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/bridge_program.cpp")
