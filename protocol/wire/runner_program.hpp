#pragma once

#include <array>
#include <string_view>

// The functions are defined in a file that the build generates from protocol/runner/.
namespace holdfast::runner {

/// The first line of stdin, newline included, for a command of that mode.
std::string_view spawn_program();
std::string_view once_program();
/// Also serves a command that only disposes.
std::string_view attach_program();

/// Stands in for `spawn_program` and `once_program` where input may be large and binary. It brings
/// every pack, and bytecode for the Python of the build, which then starts without compiling.
std::string_view compiled_program();

std::string_view cells_pack();
std::string_view workspace_pack();
std::string_view tools_pack();
std::string_view jobs_pack();
std::string_view script_pack();
std::string_view notebook_pack();
std::string_view magics_pack();
std::string_view habits_pack();
std::string_view flow_pack();
std::string_view operations_pack();
std::string_view checkpoints_pack();

/// Modules that follow the program as a document, ahead of the first cell that may need them.
struct Pack {
  /// How `hello` lists it once it has arrived.
  std::string_view name;
  std::string_view (*document)();
};

/// A pack's place here is the `INDEX` of its frames.
inline constexpr std::array packs{Pack{"cells", cells_pack},
                                  Pack{"workspace", workspace_pack},
                                  Pack{"tools", tools_pack},
                                  Pack{"jobs", jobs_pack},
                                  Pack{"script", script_pack},
                                  Pack{"notebook", notebook_pack},
                                  Pack{"magics", magics_pack},
                                  Pack{"habits", habits_pack},
                                  Pack{"flow", flow_pack},
                                  Pack{"operations", operations_pack},
                                  Pack{"checkpoints", checkpoints_pack}};

} // namespace holdfast::runner
