# Data, codecs and state machines: no actors and no I/O.

holdfast_sources(sources .)
add_library(holdfast_protocol STATIC ${sources})
target_include_directories(holdfast_protocol PUBLIC "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}>")
target_compile_definitions(holdfast_protocol PUBLIC HOLDFAST_VERSION="${PROJECT_VERSION}")
target_link_libraries(holdfast_protocol PRIVATE nlohmann_json::nlohmann_json PkgConfig::RE2 ZLIB::ZLIB)
