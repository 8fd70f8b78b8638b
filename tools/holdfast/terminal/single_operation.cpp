#include "tools/holdfast/terminal/single_operation.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/config/host_files.hpp"

namespace holdfast::cli {

SingleOperation::SingleOperation(const Config& config,
                                 std::shared_ptr<const TransferProgress> progress)
    : runtime_(config, SshKeeping::Mode::keep),
      bar_(runtime_.world(), progress ? std::move(progress) : std::make_shared<TransferProgress>()),
      signals_(runtime_.world().watch_signals({SIGINT, SIGTERM, SIGHUP},
                                              [this](int signal) { on_signal(signal); })) {}

std::vector<std::string_view> SingleOperation::settings() {
  return {"backend",         "machine_arg",     "via",        "wire",   "timeout", "idle_timeout",
          "connect_timeout", "reconnect_grace", "checkpoint", "python", "cwd",     "mask",
          "ssh_config",      "state_dir",       "log_level"};
}

void SingleOperation::place_kernel(OperationRequest& request) const {
  if (!traits_of(request.target.backend).remote) {
    request.caller_cwd = real_working_directory();
  }
  resolve_local_paths(request, runtime_.config().settings);
}

void SingleOperation::on_signal(int signal) {
  if (!call_) {
    runtime_.world().stop();
    return;
  }
  stopped_code_ = exit_code::after_signal(signal);
  runtime_.engine().cancel(*call_);
  leave();
}

void SingleOperation::leave() {
  call_.reset();
  bar_.finish();
  runtime_.leave();
}

int SingleOperation::tell_failure(const OperationFailure& failure,
                                  const std::optional<PendingLoss>& loss, bool as_json) {
  if (as_json) {
    print(with_member(failure_data(failure, loss), "error", json_string(failure.message)) + '\n');
  } else {
    if (loss && failure.message.find(loss->note) == std::string::npos) {
      print_remark(loss->note);
    }
    print_remark(failure.message);
  }
  return exit_code_for(failure);
}

void tell_what_is_missing(const std::optional<PendingLoss>& loss,
                          const std::vector<LostName>& lost) {
  if (loss) {
    print_remark(loss->note);
  }
  for (const auto& [name, reason] : lost) {
    print_remark("left out " + printable(name) + ": " + printable(reason));
  }
}

} // namespace holdfast::cli
