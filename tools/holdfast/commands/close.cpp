#include "protocol/schema/record.hpp"
#include "protocol/schema/wording.hpp"
#include "tools/holdfast/cli/console.hpp"
#include "tools/holdfast/commands/commands.hpp"
#include "tools/holdfast/runtime/runtime.hpp"

#include <set>

namespace holdfast::cli {
namespace {

/// Empty for `--all`.
std::optional<Owner> read_owner(const Invocation& invocation) {
  const auto session = invocation.get("--session");
  if (!invocation.has("--all") && !session) {
    throw UsageError("'--session' or '--all' is required; 'holdfast sessions' lists the sessions");
  }
  if (invocation.has("--all") && (session || invocation.has("--child"))) {
    throw UsageError("'--all' closes every session, so it takes no '--session' or '--child'");
  }
  return session ? std::optional(resolve_owner(*session, invocation.get("--child"))) : std::nullopt;
}

bool is_replaceable_damage(RecordStore& store, const std::string& key) {
  try {
    if (const std::string text = store.read(key); !text.empty()) {
      parse_record(text);
    }
    return false;
  } catch (const RecordError& error) {
    return error.may_replace();
  }
}

/// A damaged record names no session, so no close would find it.
void remove_damaged_records(RecordStore& store, CloseOutcome& outcome) {
  for (const std::string& key : store.keys("")) {
    try {
      // Looks again under the lock, because a reset may have replaced the record meanwhile.
      if (is_replaceable_damage(store, key) && store.try_lock(key) &&
          is_replaceable_damage(store, key)) {
        store.write(key, {});
        outcome.problems.push_back(printable(store.location(key)) +
                                   " was damaged and is removed; a kernel that it named exits "
                                   "when idle");
      }
    } catch (const StoreError& error) {
      outcome.problems.emplace_back(error.what());
    }
    store.unlock(key);
  }
}

std::set<Owner> every_session(Runtime& runtime, CloseOutcome& outcome) {
  remove_damaged_records(runtime.world().records(), outcome);
  std::set<Owner> owners;
  for (const SessionInfo& info : runtime.world().sessions()) {
    if (info.state == "elsewhere") {
      continue;
    }
    if (info.problem.empty()) {
      owners.insert({info.target.owner.session});
    } else {
      outcome.problems.push_back(printable(info.problem) + ". It was left as it is");
    }
  }
  return owners;
}

/// Without this, a session that `sessions` goes on listing would look like a close that failed.
void tell_of_other_machines(RealWorld& world, const std::optional<Owner>& chosen) {
  try {
    for (const SessionInfo& info : world.sessions()) {
      if (info.state == "elsewhere" && (!chosen || chosen->covers(info.target.owner))) {
        const std::string& name = info.target.backend.context;
        print_remark("session " + printable(info.target.owner.name()) + " is local to " +
                     (name.empty() ? "another machine" : printable(name)) +
                     ", and can be closed only there");
      }
    }
  } catch (const StoreError&) {
    // The close has reported that.
  }
}

int run_close(const Invocation& invocation) {
  const std::optional<Owner> chosen = read_owner(invocation);
  Runtime runtime(invocation.config, SshKeeping::Mode::use_up);
  CloseOutcome outcome;
  for (const Owner& owner : chosen ? std::set{*chosen} : every_session(runtime, outcome)) {
    runtime.engine().close(owner, [&](const CloseOutcome& part) {
      outcome.closed += part.closed;
      outcome.problems.insert(outcome.problems.end(), part.problems.begin(), part.problems.end());
    });
  }
  // The engine finishes the closes that are under way before it stops.
  runtime.leave();
  runtime.run();
  print("closed " + std::to_string(outcome.closed) +
        (outcome.closed == 1 ? " kernel\n" : " kernels\n"));
  for (const std::string& problem : outcome.problems) {
    print_remark(problem);
  }
  tell_of_other_machines(runtime.world(), chosen);
  return outcome.problems.empty() ? exit_code::success : exit_code::backend;
}

} // namespace

Subcommand close_command() {
  return {.name = "close",
          .summary = "End a session's kernels, on every backend",
          .usage = "(--session NAME [--child ID] | --all) [OPTIONS]",
          .examples = "  holdfast close --session default\n"
                      "  holdfast close --session train --child eval-3\n"
                      "  holdfast close --all\n",
          .arguments = {{"--session", "NAME", "The session to close, with all its children"},
                        {"--child", "ID", "Close only this child"},
                        {"--all", "", "Close every session in the state directory"}},
          .shown_settings = {"connect_timeout", "state_dir", "log_level", "trace"},
          .run = run_close};
}

} // namespace holdfast::cli
