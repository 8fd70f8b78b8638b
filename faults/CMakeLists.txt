# The simulated world, real-fault rigs, scenarios and the promise checkers.

holdfast_sources(sources .)
add_library(holdfast_faults STATIC ${sources})
target_link_libraries(holdfast_faults
  PUBLIC holdfast_actors nlohmann_json::nlohmann_json
  PRIVATE Threads::Threads)

# What real targets run beside each kernel, as a string literal.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS real/witness.py)
file(READ real/witness.py witness)
file(CONFIGURE OUTPUT generated/witness.inc CONTENT "R\"python(@witness@)python\"\n" @ONLY)
set_source_files_properties(real/witness.cpp PROPERTIES
                            INCLUDE_DIRECTORIES "${CMAKE_CURRENT_BINARY_DIR}/generated")
