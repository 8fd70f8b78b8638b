# The five actors, and the real world that they run in.

# An actor's folder holds its machine, and one file that wraps it for CAF. The machines are a target
# of their own, so the linker shows that they use neither CAF nor I/O.
holdfast_sources(machines common host session kernel backend poller)
set(wrappers ${machines})
list(FILTER wrappers INCLUDE REGEX "_actor[.]cpp$")
list(REMOVE_ITEM machines ${wrappers})
add_library(holdfast_machines STATIC ${machines})
target_link_libraries(holdfast_machines PUBLIC holdfast_protocol)

holdfast_sources(sources runtime platform)
add_library(holdfast_actors STATIC ${wrappers} ${sources})
target_include_directories(holdfast_actors SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
target_link_libraries(holdfast_actors
  PUBLIC holdfast_machines
  PRIVATE CAF::core PkgConfig::DEFLATE spdlog::spdlog Threads::Threads)

# The bridge to Modal's Python SDK, as a string.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS platform/modal/bridge.py)
file(READ platform/modal/bridge.py modal_bridge)
configure_file(platform/modal/bridge_program.cpp.in bridge_program.cpp @ONLY)
target_sources(holdfast_actors PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/bridge_program.cpp")

# The public C++ API. Its users see one header and none of the above.
holdfast_sources(library_sources library)
add_library(holdfast_library STATIC ${library_sources})
add_library(holdfast::holdfast ALIAS holdfast_library)
set_target_properties(holdfast_library PROPERTIES OUTPUT_NAME holdfast EXPORT_NAME holdfast)
target_include_directories(holdfast_library
  PUBLIC "$<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/library/include>")
target_compile_features(holdfast_library INTERFACE cxx_std_17)
target_link_libraries(holdfast_library PRIVATE holdfast_actors Threads::Threads)
