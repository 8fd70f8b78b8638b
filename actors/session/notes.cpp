#include "actors/session/notes.hpp"

#include <algorithm>
#include <utility>

namespace holdfast::notes {
namespace {

std::string_view what_happened(Cause cause) {
  switch (cause) {
  case Cause::oom:
    return "The kernel ran out of memory and was killed";
  case Cause::signal:
    return "The kernel was killed by a signal";
  case Cause::exit:
    return "The kernel's process exited";
  case Cause::idle:
    return "The kernel exited after sitting idle for too long";
  case Cause::evicted:
    return "The kernel was evicted between cells, to stay within max_kernels";
  case Cause::timeout:
    return "The kernel was killed because a cell ran past its timeout";
  case Cause::interrupt:
    return "The kernel was killed to stop an interrupted cell";
  case Cause::restart:
    return "The kernel's machine or container was restarted";
  case Cause::unreachable:
    return "The kernel was given up because the backend stayed out of reach";
  case Cause::removed:
    return "The kernel's machine no longer exists, nor do the files on its own disk";
  case Cause::time_limit:
    return "The kernel's job reached its time limit";
  case Cause::unknown:
    break;
  }
  return "The kernel is gone";
}

} // namespace

void append(std::string& note, std::string_view sentence) {
  if (!note.empty() && !sentence.empty()) {
    note += ' ';
  }
  note += sentence;
}

std::string not_started(std::string_view reason) {
  return std::string(reason) + " before it started; it did not run";
}

std::string death(const Death& death) {
  const std::string text(what_happened(death.cause));
  if (!death.ended.empty()) {
    return text + ", which ended " + death.ended + '.';
  }
  if (death.detail.empty()) {
    return text + '.';
  }
  switch (death.cause) {
  case Cause::signal:
    return "The kernel was killed by " + death.detail + '.';
  case Cause::restart:
    return "The kernel ended when " + death.detail + '.';
  case Cause::exit:
  case Cause::unknown:
    return text + " (" + death.detail + ").";
  default:
    // The detail would only repeat the cause.
    return text + '.';
  }
}

std::string loss(const Death& cause) {
  std::string note = death(cause);
  append(note, variables_gone);
  return note;
}

std::string abandoned() {
  return std::string(what_happened(Cause::unreachable)) +
         "; the cell may still be running there, so check its effects before repeating it.";
}

std::string throwaway_untold() {
  return "The previous cell ran in a throwaway process, so nothing that it defined was kept.";
}

std::string fallback(std::string_view reason) {
  return std::string(fallback_opening) + " (" + std::string(reason) +
         "), so this cell got a throwaway process and nothing persists: make each cell "
         "self-contained.";
}

std::string kernels_die(const Death& last) {
  return "two in a row died before the cell reached them, as where processes end with the command "
         "that started them: " +
         (last.detail.empty() ? std::string(name_of(last.cause)) : last.detail);
}

std::string kept(bool link_works) {
  return std::string(link_works
                         ? "An outage used up this call's time, and the cell is still running"
                         : "The cell may still be running") +
         ". Its kernel was kept: `wait` fetches its result, or the next cell gets what it printed.";
}

std::string timeout(std::optional<Duration> limit, bool killed) {
  return "The cell timed out" + (limit ? " after " + describe(*limit) : "") +
         (killed ? ", and its kernel was killed" : " and was stopped; state is kept");
}

std::string interrupted(bool killed) {
  return killed ? "The cell was interrupted, and its kernel was killed"
                : "The cell was interrupted; state is kept";
}

std::string damaged_record(std::string_view location, const RecordError& error,
                           std::string_view nothing_done) {
  return "The state record " + std::string(location) + " can't be used: " + error.what() + ". " +
         std::string(nothing_done) + ". " +
         (error.may_replace() ? "Reset or close the session to start afresh"
                              : "It was left as it is; use another session or state directory");
}

std::string mismatch(const LiveKernel& kernel, const CellRequest& request,
                     const Settings& settings) {
  const auto& python = request.python ? request.python : settings.python;
  const auto& cwd = request.cwd ? request.cwd : settings.cwd;
  std::string differences;
  const auto add = [&](const std::string& difference) {
    differences += (differences.empty() ? "" : " and ") + difference;
  };
  if (python && *python != kernel.handle.python) {
    add("python '" + kernel.handle.python + "'");
  }
  if (std::any_of(settings.pass_env.begin(), settings.pass_env.end(), [&](const auto& variable) {
        return std::count(kernel.pass_env.begin(), kernel.pass_env.end(), variable.first) == 0;
      })) {
    add("another pass_env");
  }
  std::string note;
  if (!differences.empty()) {
    note = "This kernel was started with " + std::exchange(differences, {}) + ", which it keeps.";
  }
  if ((cwd ? cwd != kernel.cwd : request.caller_cwd.has_value()) && !kernel.can("cwd")) {
    add("follow you to another directory");
  }
  if (!settings.env.empty() && !kernel.can("env")) {
    add("take env");
  }
  if (request.script && !kernel.can("cwd")) {
    add("give a script its name and arguments");
  }
  if (!differences.empty()) {
    append(note, "An earlier Holdfast started this kernel, which can't " + differences + '.');
  }
  append(note, note.empty() ? "" : "Use reset to start one as this call asked.");
  return note;
}

} // namespace holdfast::notes
