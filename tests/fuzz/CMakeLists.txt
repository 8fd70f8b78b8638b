# The fuzz targets. As a part of Holdfast's build, each is a test that checks its seeds.
# tools/fuzz builds this folder alone, with libFuzzer.
cmake_minimum_required(VERSION 3.25)

cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../..")

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(holdfast_fuzz LANGUAGES CXX)
  set(HOLDFAST_SANITIZE fuzzer,address,undefined CACHE STRING "")
  include("${root}/tools/cmake/Options.cmake")
  add_compile_options(-O1 -D_GLIBCXX_ASSERTIONS "-DHOLDFAST_VERSION=\"0\"")
  find_package(nlohmann_json 3.11 REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
  pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
  # The folders that hold the parsers. The linker takes from the archive only what a target needs.
  holdfast_sources(parsers ../../protocol ../../actors/common ../../actors/session
                   ../../faults/scenario ../../faults/trace)
  set(libraries nlohmann_json::nlohmann_json PkgConfig::RE2 PkgConfig::DEFLATE)
else()
  set(parsers seeds_main.cpp)
  set(libraries holdfast_faults)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_compile_options(-O0)
endif()

add_library(fuzzed_code STATIC ${parsers} entry_points.cpp inputs.cpp json_checks.cpp)
target_include_directories(fuzzed_code PUBLIC "${root}")
target_compile_definitions(fuzzed_code PUBLIC HOLDFAST_SOURCE="${root}")
target_link_libraries(fuzzed_code PUBLIC ${libraries})
if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  include("${root}/tools/cmake/EmbedScripts.cmake")
  holdfast_embed_scripts(fuzzed_code)
endif()

foreach(target frames replies scenarios output)
  add_executable(fuzz_${target} ${target}.cpp)
  # Nothing in a target refers to the entry points.
  target_link_options(fuzz_${target} PRIVATE LINKER:--undefined=LLVMFuzzerTestOneInput)
  target_link_libraries(fuzz_${target} PRIVATE fuzzed_code)
  add_test(NAME fuzz.${target} COMMAND fuzz_${target})
endforeach()
