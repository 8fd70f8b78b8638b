# The programs and their front ends.

find_package(CLI11 REQUIRED)
pkg_check_modules(TOML REQUIRED IMPORTED_TARGET tomlplusplus)
pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

holdfast_sources(sources holdfast)
add_executable(holdfast ${sources})
target_link_libraries(holdfast PRIVATE holdfast_actors CLI11::CLI11 PkgConfig::TOML PkgConfig::EDIT)
# These run once, so they are built quickly. Not at -O0: the linker would then pick their
# unoptimised copies of shared templates for the whole program.
set_source_files_properties(holdfast/cli/command_line.cpp holdfast/config/config_file.cpp
                            PROPERTIES COMPILE_OPTIONS -O1)

holdfast_sources(sources sim)
add_executable(holdfast-sim ${sources})
target_link_libraries(holdfast-sim PRIVATE holdfast_faults CLI11::CLI11)
# A simulated run spends a seventh of its time in the C library's allocator. Sanitizers bring their own.
find_library(TCMALLOC_LIBRARY NAMES tcmalloc_minimal libtcmalloc_minimal.so.4)
if(TCMALLOC_LIBRARY AND NOT HOLDFAST_SANITIZE)
  target_link_libraries(holdfast-sim PRIVATE "${TCMALLOC_LIBRARY}")
endif()
set_source_files_properties(sim/main.cpp PROPERTIES COMPILE_OPTIONS -O1)

# with_cluster and its parts, as the rows of a table, so that an installed holdfast-sim has them too.
set(rigs "${PROJECT_SOURCE_DIR}/faults/rigs")
file(GLOB parts CONFIGURE_DEPENDS RELATIVE "${rigs}" "${rigs}/with_cluster" "${rigs}/cluster/*")
set(rows "")
foreach(part ${parts})
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${rigs}/${part}")
  file(READ "${rigs}/${part}" text)
  string(APPEND rows "{\"${part}\", R\"script(${text})script\"},\n")
endforeach()
file(CONFIGURE OUTPUT generated/cluster_scripts.inc CONTENT "@rows@" @ONLY)
target_include_directories(holdfast-sim PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")

# `chaos` reads the parameters of `inject` as `serve` reads its own, and embeds its far-side Python.
target_sources(holdfast-sim PRIVATE holdfast/rpc/params.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS sim/chaos/cell_gate.py)
file(READ sim/chaos/cell_gate.py cell_gate)
file(CONFIGURE OUTPUT generated/cell_gate.inc CONTENT "R\"python(@cell_gate@)python\"\n" @ONLY)

# Lends the benchmark an sshd or a container.
add_executable(holdfast-rig benchmark/rig.cpp)
target_link_libraries(holdfast-rig PRIVATE holdfast_faults)

# Shows how the checkers' time grows with a history's length.
add_executable(holdfast-check-cost EXCLUDE_FROM_ALL benchmark/checkers.cpp)
target_link_libraries(holdfast-check-cost PRIVATE holdfast_faults)

# Lets tools/masking put texts through the output pipeline.
add_executable(holdfast-clean EXCLUDE_FROM_ALL mask_rates/clean.cpp)
target_link_libraries(holdfast-clean PRIVATE holdfast_protocol)

# Lets tools/mutants stop at the first violation.
add_executable(holdfast-hunt EXCLUDE_FROM_ALL mutation/hunt.cpp)
target_link_libraries(holdfast-hunt PRIVATE holdfast_faults)
if(TCMALLOC_LIBRARY AND NOT HOLDFAST_SANITIZE)
  target_link_libraries(holdfast-hunt PRIVATE "${TCMALLOC_LIBRARY}")
endif()

# The timeline's files, joined into one page and embedded as a string.
foreach(part style.css model.js scale.js lanes.js panels.js main.js page.html)
  set(path "${CMAKE_CURRENT_SOURCE_DIR}/sim/page/${part}")
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${path}")
  cmake_path(GET part STEM name)
  file(READ "${path}" page_${name})
endforeach()
string(CONFIGURE "${page_page}" page @ONLY)
configure_file(sim/page/page_template.cpp.in page_template.cpp @ONLY)
target_sources(holdfast-sim PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/page_template.cpp")

# Last, because it copies what the programs link.
include(Portable)
