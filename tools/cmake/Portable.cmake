# The programs of the wheel, in portable/: the same objects, linked to load the wheel's libraries.

add_library(holdfast_newer_glibc OBJECT EXCLUDE_FROM_ALL wheel_builder/newer_glibc.cpp)
add_custom_target(holdfast-portable)

foreach(program holdfast holdfast-sim)
  set(target portable-${program})
  add_executable(${target} EXCLUDE_FROM_ALL $<TARGET_OBJECTS:${program}>)
  get_target_property(libraries ${program} LINK_LIBRARIES)
  target_link_libraries(${target} PRIVATE holdfast_newer_glibc ${libraries})
  # Unlike the newer RUNPATH, an RPATH also serves the libraries' own needs, and outranks
  # LD_LIBRARY_PATH, where conda and cluster modules put another libstdc++.
  target_link_options(${target} PRIVATE -s LINKER:--disable-new-dtags
                      LINKER:--export-dynamic-symbol=arc4random,--export-dynamic-symbol=_dl_find_object)
  set_target_properties(${target} PROPERTIES
    OUTPUT_NAME ${program}
    RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/portable"
    BUILD_WITH_INSTALL_RPATH ON
    # The second is the wheel as it is unpacked, which uv's symlink mode runs from.
    INSTALL_RPATH "$ORIGIN/../libexec/holdfast;$ORIGIN/../data/libexec/holdfast")
  add_dependencies(${target} ${program})
  add_dependencies(holdfast-portable ${target})
endforeach()
