# The five actors, and the real world that they run in.

holdfast_sources(sources .)
add_library(holdfast_actors STATIC ${sources})
target_include_directories(holdfast_actors SYSTEM PRIVATE "${ASIO_INCLUDE_DIR}")
target_link_libraries(holdfast_actors
  PUBLIC holdfast_protocol
  PRIVATE CAF::core spdlog::spdlog Threads::Threads)
