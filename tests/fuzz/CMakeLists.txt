# The fuzz targets. As a part of Holdfast's build, each is a test that checks its seeds.
# tools/fuzz builds this folder alone, with libFuzzer.
cmake_minimum_required(VERSION 3.25)

cmake_path(SET root NORMALIZE "${CMAKE_CURRENT_SOURCE_DIR}/../..")
set(needed model/ record/ settings/ text/ transport/ wire/base64 wire/far_documents wire/frame
    machines/history_facts machines/session/transcript scenario/called_places scenario/json_place
    scenario/result_subset scenario/scenario scenario/whole_file trace/trace_file)
list(JOIN needed "|" needed)
# Matches those sources, and their objects.
set(needed "(protocol|faults)([.]dir[/.]*)?/(${needed})")

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  project(holdfast_fuzz LANGUAGES CXX)
  set(HOLDFAST_SANITIZE fuzzer,address,undefined CACHE STRING "")
  include("${root}/tools/cmake/Options.cmake")
  add_compile_options(-O1 -D_GLIBCXX_ASSERTIONS "-DHOLDFAST_VERSION=\"0\"")
  find_package(nlohmann_json 3.11 REQUIRED)
  find_package(PkgConfig REQUIRED)
  pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
  pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
  holdfast_sources(parsers ../../protocol ../../faults)
  list(FILTER parsers INCLUDE REGEX "${needed}")
else()
  # Linking no more than `needed` proves that the list is complete. Extend it if a link fails.
  set(parsers "$<FILTER:$<TARGET_OBJECTS:holdfast_protocol>,INCLUDE,${needed}>"
              "$<FILTER:$<TARGET_OBJECTS:holdfast_faults>,INCLUDE,${needed}>" seeds_main.cpp)
  set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}")
  add_compile_options(-O0)
endif()

add_library(fuzzed_code STATIC ${parsers} entry_points.cpp inputs.cpp json_checks.cpp)
target_include_directories(fuzzed_code PUBLIC "${root}")
target_compile_definitions(fuzzed_code PUBLIC HOLDFAST_SOURCE="${root}")
target_link_libraries(fuzzed_code PUBLIC nlohmann_json::nlohmann_json PkgConfig::RE2 PkgConfig::DEFLATE)

foreach(target frames replies scenarios output)
  add_executable(fuzz_${target} ${target}.cpp)
  # Nothing in a target refers to the entry points.
  target_link_options(fuzz_${target} PRIVATE LINKER:--undefined=LLVMFuzzerTestOneInput)
  target_link_libraries(fuzz_${target} PRIVATE fuzzed_code)
  add_test(NAME fuzz.${target} COMMAND fuzz_${target})
endforeach()
