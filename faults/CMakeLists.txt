# The simulated world, real-fault rigs, scenarios and the promise checkers.

holdfast_sources(sources .)
add_library(holdfast_faults STATIC ${sources})
target_link_libraries(holdfast_faults
  PUBLIC holdfast_actors
  PRIVATE Threads::Threads PkgConfig::DEFLATE)

# What real targets run beside each kernel, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS real/process_observer.py)
file(READ real/process_observer.py observer)
file(CONFIGURE OUTPUT generated/observer.inc CONTENT "R\"python(@observer@)python\"\n" @ONLY)
target_include_directories(holdfast_faults PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
