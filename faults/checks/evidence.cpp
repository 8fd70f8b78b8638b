#include "faults/checks/evidence.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/text/captured_text.hpp"

namespace holdfast::faults {
namespace {

Instant answer_of(const Call* call) {
  return call->answers.front();
}

bool warns_of_lost_state(const Result& result) {
  return result.kernel.state_lost || result.kernel.state_reset || result.kernel.restored ||
         result.kernel.mode == KernelMode::per_call;
}

/// Whether one of the `later` calls could get to the record before the cancel of `own` did.
bool is_raced(const Call& own, std::span<const Call* const> later) {
  Duration retold_by = never;
  for (const Call* call : later) {
    if (call->made.time > retold_by) {
      break;
    }
    if (call->made < *own.excused || call->host != own.host) {
      return true;
    }
    // Once a later call has its result, the cancel has been dealt with too.
    retold_by = call->result ? std::min(retold_by, end_of(*call)) : retold_by;
  }
  return false;
}

void note_late_cancels(OwnerHistory& owner) {
  std::vector<std::pair<Duration, Duration>> unread;
  // When the owner's earlier calls had all ended, as far as their hosts could know.
  Duration others_ended{};
  for (auto call = owner.calls.begin(); call != owner.calls.end(); ++call) {
    const Call& own = **call;
    const Duration end = end_of(own);
    if (own.unread && own.excused && warns_of_lost_state(*own.unread)) {
      unread.emplace_back(end, end);
      if (is_raced(own, {std::next(call), owner.calls.end()}) || others_ended > own.made.time) {
        owner.cancel_overtaken = std::min(owner.cancel_overtaken, end);
      }
    }
    const bool goes_on = (own.result && own.result->status == Status::running) ||
                         (own.unread && own.unread->status == Status::running);
    others_ended = std::max(others_ended, goes_on && own.settled ? own.settled->time : end);
  }
  owner.unread_warnings = spans_of(std::move(unread));
}

} // namespace

std::span<const Call* const> OwnerHistory::results_between(Instant from, Instant to) const {
  const auto first = std::ranges::lower_bound(results, from, {}, answer_of);
  return {first, std::ranges::upper_bound(first, results.end(), to, {}, answer_of)};
}

std::span<const Call* const> OwnerHistory::calls_between(Instant from, Instant to) const {
  const auto first = std::ranges::lower_bound(calls, from, {}, &Call::made);
  return {first, std::ranges::upper_bound(first, calls.end(), to, {}, &Call::made)};
}

std::size_t OwnerHistory::namespaces_born_by(Duration time) const {
  return static_cast<std::size_t>(
      std::ranges::upper_bound(namespaces, time, {}, &Truth::Namespace::born) - namespaces.begin());
}

Evidence::Evidence(const History& history) : history_(history), faults_(history) {
  std::vector<const Call*> calls;
  for (const auto& [index, call] : history.calls) {
    calls.push_back(&call);
  }
  std::ranges::sort(calls, {}, &Call::made);
  for (const Call* call : calls) {
    add_call(*call);
  }
  for (const Truth::Namespace& space : history.truth.namespaces) {
    owners_[space.target].namespaces.push_back(&space);
  }
  for (const auto& [target, time] : history.truth.forgotten) {
    owners_[target].forgotten = time;
  }
  for (const Truth::Machine& machine : history.truth.machines) {
    for (auto owner = owners_.lower_bound({machine.session.owner, {.uri = ""}});
         owner != owners_.end() && owner->first.owner.session == machine.session.owner.session;
         ++owner) {
      if (owner->first.backend == machine.session.backend) {
        owner->second.machines.push_back(&machine);
      }
    }
  }
  for (auto& [target, owner] : owners_) {
    std::ranges::sort(owner.cells, {}, &CellHistory::turn);
    std::ranges::sort(owner.results, {}, answer_of);
    std::ranges::sort(owner.namespaces, {}, &Truth::Namespace::born);
    note_late_cancels(owner);
    std::ranges::sort(owner.operations, {}, &OperationHistory::turn);
    note_replacements(owner);
    owners_with_kernels_ += owner.cells.empty() && owner.operations.empty() ? 0 : 1;
  }
  link_cells();
  link_operations();
}

void Evidence::add_call(const Call& call) {
  const Step& step = history_.steps[call.step];
  if (step.kind == Step::Kind::close) {
    closes_[call.target.owner].add(call.made.time,
                                   call.answers.empty() ? never : call.answers[0].time);
    if (!call.answers.empty() && !call.had_problems) {
      clean_closes_.push_back(&call);
    }
    return;
  }
  if (call.awaits_source) {
    return;
  }
  OwnerHistory& owner = owners_[call.target];
  owner.calls.push_back(&call);
  if (step.kind == Step::Kind::cell) {
    owner.cells.push_back({&call, &step});
  } else if (step.is_operation()) {
    owner.operations.push_back(
        {&call, &step, exact() ? &truth().host_ends.at(call.step) : nullptr});
  }
  if (call.result) {
    owner.results.push_back(&call);
  }
}

void Evidence::link_cells() {
  for (auto& [target, owner] : owners_) {
    for (CellHistory& cell : owner.cells) {
      by_step_[cell.call->step] = by_cell_id_[cell.call->cell_id] = &cell;
    }
  }
  by_cell_id_.erase("");
  for (const Truth::Run& run : truth().runs) {
    by_step_.at(run.step)->runs.push_back(&run);
    last_runs_[run.space] = &run;
  }
  for (const auto& [target, owner] : owners_) {
    for (const Call* call : owner.results) {
      if (subject_of(*call) != nullptr) {
        by_cell_id_.at(call->result->cell_id)->reports.push_back(call);
      }
    }
  }
}

void Evidence::link_operations() {
  std::map<StepIndex, OperationHistory*> by_step;
  for (auto& [target, owner] : owners_) {
    for (OperationHistory& operation : owner.operations) {
      by_step[operation.call->step] = &operation;
    }
  }
  for (const Truth::Work& work : truth().works) {
    by_step.at(work.step)->works.push_back(&work);
  }
}

// A write that was given up on a slow disk may yet land.
void Evidence::note_replacements(OwnerHistory& owner) const {
  for (const OperationHistory& operation : owner.operations) {
    const Duration turn = operation.turn().time;
    const Duration end = end_of(*operation.call);
    if (operation.may_have_replaced() ||
        (operation.step->replaces_kernel() &&
         faults_.struck({Fault::Kind::state_dir_slow}, turn, end))) {
      owner.replacements.add(turn, end);
    }
  }
}

std::vector<const Call*> Evidence::clean_closes_of(const Target& target) const {
  std::vector<const Call*> closes;
  std::ranges::copy_if(clean_closes_, std::back_inserter(closes), [&](const Call* close) {
    const Owner& closed = close->target.owner;
    // A `local` kernel can be closed only from its own machine.
    return (closed == target.owner || closed == Owner{target.owner.session}) &&
           (target.backend.kind != BackendKind::local ||
            target_for(history_, {.backend = BackendAddress{}}, history_.steps[close->step].host)
                    .backend == target.backend);
  });
  return closes;
}

const CellHistory* Evidence::subject_of(const Call& call) const {
  const auto cell = by_cell_id_.find(call.result->cell_id);
  const bool about_none =
      cell == by_cell_id_.end() || call.result->error_code == ErrorCode::no_cell;
  return about_none ? nullptr : cell->second;
}

// This avoids `Owner::covers`, so that the checker can't share a bug with the host.
bool Evidence::closing(const Owner& owner, Duration from, Duration to) const {
  const auto was_closing = [&](const Owner& closed) {
    const auto spans = closes_.find(closed);
    return spans != closes_.end() && spans->second.overlaps(from, to);
  };
  return was_closing(owner) || (owner.child && was_closing({owner.session}));
}

Duration Evidence::machine_end(const Truth::Namespace& space) const {
  return space.machine ? truth().machines[*space.machine].ending.value_or(never) : never;
}

Duration Evidence::timeout(const CellHistory& cell) const {
  return timeout_of(*cell.step, settings());
}

std::string as_delivered(const std::string& printed) {
  static const Secrets secrets({std::string(far_secret)});
  CapturedText text(secrets);
  text.append(printed);
  text.finish();
  return text.last_state(limits::text_head_bytes).text;
}

bool is_whole(const Result& result) {
  return result.status == Status::success || result.error_code == ErrorCode::exception;
}

bool arrives_unchanged(const std::string& printed) {
  return printed.size() <= limits::text_head_bytes &&
         printed.find("--- stderr ---") == std::string::npos && as_delivered(printed) == printed;
}

Duration end_of(const Call& call) {
  return call.excused ? call.excused->time : call.answers.empty() ? never : call.answers[0].time;
}

void Evidence::report(std::optional<StepIndex> step, const std::string& what) {
  violations_.push_back(
      {promise_, step ? describe_step(history_, *step) + ": " + what : what, step});
}

} // namespace holdfast::faults
