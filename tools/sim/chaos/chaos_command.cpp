#include "faults/real/real_target.hpp"
#include "faults/scenario/whole_file.hpp"
#include "tools/sim/chaos/relay.hpp"
#include "tools/sim/commands.hpp"

#include <iostream>

namespace holdfast::sim {
namespace {

void check_not_stdout(const std::optional<std::string>& file) {
  std::error_code absent;
  if (file && (*file == "-" || *file == "/dev/stdout" ||
               std::filesystem::equivalent(*file, "/dev/stdout", absent))) {
    throw UsageError("stdout carries the protocol, so name a file in place of " + in_quotes(*file));
  }
}

std::unique_ptr<chaos::ThrowawayTarget> set_up(const std::string& name, bool spoils_output) {
  try {
    return std::make_unique<chaos::ThrowawayTarget>(name, spoils_output);
  } catch (const std::exception& error) {
    faults::throw_if_interrupted();
    throw rigs::Unavailable("--on " + name + " can't run here: " + error.what());
  }
}

} // namespace

int chaos_command(const Options& options) {
  const std::string name = options.target == "sim" ? "local" : options.target;
  const chaos::CallersFlags flags(options.host_words);
  check_not_stdout(options.output);
  check_not_stdout(flags.trace);
  if (flags.trace) {
    faults::check_writable(*flags.trace);
  }
  const chaos::StrikePlan plan(options.faults, chaos::ThrowawayTarget::kind_named(name),
                               options.seed.value_or(1), options.rate);
  Argv command{faults::find_holdfast(), options.front_end};
  faults::stop_on_signals();
  const auto target = set_up(name, plan.spoils_output());

  // Ours come first, where no word of the caller's can take one for its value.
  std::ranges::copy(target->host_flags(), std::back_inserter(command));
  command.insert(command.end(),
                 {"--python=" + target->interpreter(flags.python),
                  flags.wants_log("trace") ? "--log-level=trace" : "--log-level=debug"});
  std::ranges::copy(flags.kept, std::back_inserter(command));
  chaos::Striker striker(plan, *target);
  const int code =
      chaos::Relay(command, options.front_end == "serve", flags, *target, striker).run();

  if (flags.trace) {
    faults::write_file(*flags.trace, rigs::read_file(target->trace()));
  }
  if (options.output && striker.saw_a_cell()) {
    import_command({.files = {target->trace()}, .output = options.output});
  } else if (options.output) {
    std::cerr << "holdfast-sim: no cell was sent, so " << printable(*options.output)
              << " was not written\n";
  }
  return code;
}

} // namespace holdfast::sim
