#pragma once

#include "protocol/backends/command_line.hpp"
#include "protocol/backends/refusal.hpp"
#include "protocol/schema/request.hpp"

// A backend such as Slurm drives its tools with a shell script from scripts/. The script travels on
// stdin, so the same one runs here or on a login node. It begins with these variables set:
//
//   use          existing, make or remove: see `MachineUse`
//   address      the backend's address without its prefix
//   session      the session's name, which is the user's text
//   machine      the name of the session's machine
//   context      what was fixed at first use, such as a kubectl context; may be empty
//   python       the interpreter on the machine
//   runner       for `sh -c` on the machine, with the rest of stdin
//   checkpoint   auto or off
//   "$@"         each `machine_arg`
//
// and, for `make`: `idle` (whole seconds, or never), `remote_dir` and `checkpoint_dir` (may be
// empty) and `keeper` (the text of keeper.py).
//
// It gives up with `refuse` or `explain` from common.sh. Their verdict is the name of an `Outlook`
// other than `machine_gone`; or `pending`; or `stuck`, which is `pending` without the wait; or
// `start_failed` or `no_python`; or the `Cause` for which the machine has gone.
namespace holdfast {

struct ScriptTerms {
  const Target& target;
  const Settings& settings;
  std::string_view python;
  /// From `Services::choose_engine`, or from `machine_engine`.
  std::string_view engine;
  MachineUse use = MachineUse::existing;
};

/// Whether commands to `backend` run its script.
bool runs_script(const BackendAddress& backend);
/// For `sh -c`: reads one line from stdin, and runs that as the script.
inline constexpr const char* script_reader = R"sh(IFS= read -r s && eval "$(printf %b "$s")")sh";
/// That line.
std::string script_line(const ScriptTerms& terms);
/// The verdict with which a script gave up, if it did.
std::optional<TransportRefusal> script_verdict(std::string_view errors);

/// The text of a file in scripts/.
std::string_view embedded_script(std::string_view file);

/// A record's `engine` on a backend that makes machines: the machine's name, then the context. All
/// owners of a session get the same name from one `store_identity`, so they can't make two.
std::string machine_engine(const Target& target, std::string_view store_identity,
                           std::string_view context);
/// The context in a record's `engine`.
std::string_view context_in(const BackendAddress& backend, std::string_view engine);

} // namespace holdfast
