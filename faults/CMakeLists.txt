# The simulated world, real-fault rigs, scenarios and the promise checkers.

holdfast_sources(sources .)
add_library(holdfast_faults STATIC ${sources})
target_link_libraries(holdfast_faults
  PUBLIC holdfast_actors nlohmann_json::nlohmann_json
  PRIVATE Threads::Threads)
