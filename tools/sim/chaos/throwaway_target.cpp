#include "tools/sim/chaos/throwaway_target.hpp"

#include "faults/scenario/fault_traits.hpp"
#include "protocol/backends/shell_words.hpp"
#include "protocol/base/json_text.hpp"
#include "protocol/schema/record.hpp"
#include "protocol/schema/wording.hpp"

namespace holdfast::sim::chaos {
namespace {

constexpr std::string_view cell_gate =
#include "cell_gate.inc"
    ;

/// Gives the container 512 MB: room for ordinary cells, and little enough for `oom` to use up fast.
constexpr std::size_t kernels_in_memory = 13;

/// The interpreter as this process would find it, since a login over ssh has another `PATH`, home
/// and working directory.
std::string locate_python(const std::string& python) {
  if (const char* home = std::getenv("HOME"); home != nullptr && python.starts_with("~/")) {
    return home + python.substr(1);
  }
  return python.find('/') == std::string::npos ? rigs::find_program(python).value_or(python)
                                               : std::filesystem::absolute(python);
}

} // namespace

BackendKind ThrowawayTarget::kind_named(std::string_view name) {
  return name == "ssh"      ? BackendKind::ssh
         : name == "docker" ? BackendKind::docker
                            : BackendKind::local;
}

ThrowawayTarget::ThrowawayTarget(const std::string& name, bool spoils_output)
    : address_(faults::machine_address(kind_named(name), 0)), spoils_output_(spoils_output),
      engine_(kind() == BackendKind::docker ? std::make_unique<rigs::DockerRig>() : nullptr),
      environment_({.kind = kind(),
                    .kernels = kernels_in_memory,
                    .engine = engine_.get(),
                    .engine_socket = engine_ ? engine_->socket() : ""}),
      observer_(environment_.shared(), scheduler_, no_history_, *this),
      injector_(environment_, 0, address_, scheduler_, observer_) {
  environment_.check_usable();
  // Every process reports as this one owner, until a worker names its kernel.
  observer_.interpreter({{}, address_}, 0, {});
  rigs::write_file(environment_.shared() / "holdfast_cell_gate.py", cell_gate);
  rigs::write_file(environment_.shared() / "enter.py",
                   "exec(__import__('holdfast_cell_gate').enter(" + json_string(name) + "))\n");
  if (spoils_output) {
    injector_.relay_output();
  }
}

Argv ThrowawayTarget::host_flags() {
  const auto kernels = environment_.kernels(0);
  Argv flags = environment_.host_flags();
  flags.insert(flags.end(),
               {"--backend=" + environment_.machine(0).uri(), "--remote-dir=" + kernels.string(),
                "--checkpoint-dir=" + (kernels.parent_path() / "state" / "checkpoints").string(),
                "--trace=" + trace().string()});
  if (kind() != BackendKind::ssh) {
    // No flag can unset a config file's `via`, so ssh is left with no way to reach that host.
    rigs::write_file(beside_state("no_ssh"), "ProxyCommand false\n");
    flags.push_back("--ssh-config=" + beside_state("no_ssh").string());
  }
  return flags;
}

std::string ThrowawayTarget::interpreter(const std::string& python) {
  // The container's image holds no other.
  const std::string real = engine_ ? rigs::system_python() : locate_python(python);
  const auto path =
      environment_.shared() / ("chaos-python-" + std::to_string(interpreters_.size()));
  const auto [entry, added] = interpreters_.try_emplace(real, path);
  if (added) {
    rigs::write_file(path, "#!/bin/sh\nexec " + quote_word(real) + ' ' +
                               quote_word((environment_.shared() / "enter.py").string()) +
                               " \"$@\"\n");
    std::filesystem::permissions(path, std::filesystem::perms::owner_all);
  }
  return entry->second;
}

std::string ThrowawayTarget::kernel_of(const std::string& owner) const {
  std::error_code none_yet;
  for (const auto& file :
       std::filesystem::directory_iterator(environment_.state_dir() / "records", none_yet)) {
    try {
      const Record record = parse_record(rigs::read_file(file.path()));
      if (record.kernel && record.target.owner.name() == owner) {
        return record.kernel->handle.address.incarnation.text;
      }
    } catch (const RecordError&) {
      // The host is writing or removing this file, so it is not the record of a held kernel.
    }
  }
  return {};
}

bool ThrowawayTarget::strike(const faults::Fault& fault, const std::string& owner) {
  if (faults::FaultInjector::spoils_output(fault.kind) && !spoils_output_) {
    throw UsageError(in_quotes(faults::name_of(fault.kind)) +
                     " needs links that were set up for it; name it in --faults too");
  }
  if (!faults::kills_a_kernel(fault.kind)) {
    injector_.inject(fault, [] {});
    return true;
  }
  const std::string kernel = kernel_of(owner);
  if (kernel.empty()) {
    return false;
  }
  observer_.inject(fault.kind, {{kernel}, address_});
  return observer_.awaits_death();
}

bool ThrowawayTarget::fault_is_landing() const {
  return scheduler_.busy() || observer_.awaits_death();
}

std::vector<std::string> ThrowawayTarget::advance() {
  observer_.read_pending();
  scheduler_.run_due();
  return std::exchange(newly_held_, {});
}

void ThrowawayTarget::on_machine_event(std::string_view what, const Target& target,
                                       std::optional<faults::StepIndex> /*step*/, Facts /*facts*/) {
  if (what == "cell_delivered") {
    newly_held_.push_back(target.owner.session);
  }
}

} // namespace holdfast::sim::chaos
