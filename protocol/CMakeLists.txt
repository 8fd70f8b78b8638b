# Data and codecs: no actors and no I/O.

holdfast_sources(sources .)
add_library(holdfast_protocol STATIC ${sources})
target_include_directories(holdfast_protocol PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
target_compile_definitions(holdfast_protocol PUBLIC HOLDFAST_VERSION="${PROJECT_VERSION}")
target_link_libraries(holdfast_protocol PRIVATE PkgConfig::RE2 PkgConfig::DEFLATE)
# It is only headers, and the public header names none of them, so the installed package needs none.
target_link_libraries(holdfast_protocol PUBLIC "$<BUILD_INTERFACE:nlohmann_json::nlohmann_json>")

# The far side's Python, as string constants. The tests read the same bytes from embedded/.
file(GLOB runner_modules CONFIGURE_DEPENDS runner/*/*.py)
set(embed_runner "${PROJECT_SOURCE_DIR}/tools/cmake/embed_runner.py")
add_custom_command(
  OUTPUT runner_program.cpp
  COMMAND "${HOLDFAST_PYTHON}" "${embed_runner}" "${CMAKE_CURRENT_SOURCE_DIR}/runner"
          runner_program.cpp embedded
  DEPENDS "${embed_runner}" ${runner_modules}
  COMMENT "Embedding the Python runner"
  VERBATIM)
target_sources(holdfast_protocol PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/runner_program.cpp")

include(EmbedScripts)
holdfast_embed_scripts(holdfast_protocol)
