#include "actors/session/call_queue.hpp"

#include "actors/common/machine.hpp"
#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast {
namespace {

std::size_t bytes_of(const CellRequest& request) {
  std::size_t bytes = request.code.size();
  for (const Tool& tool : request.tools) {
    bytes += tool.name.size() + tool.description.size() + tool.parameters.size();
  }
  return bytes;
}

bool discards_variables(const QueuedCall& call) {
  return call.cell() != nullptr ? call.cell()->request->reset
                                : call.is_close() || std::holds_alternative<LoadCall>(call.work);
}

} // namespace

bool CallQueue::full() const {
  return calls_.size() >= limits::queued_cells;
}

bool CallQueue::has_only_operations() const {
  return std::ranges::all_of(calls_, &QueuedCall::operation);
}

std::optional<std::string> CallQueue::refusal(const CellRequest& request) const {
  if (full()) {
    return std::to_string(limits::queued_cells) +
           " cells already wait for this kernel, which is the limit. This one did not run";
  }
  std::size_t bytes = bytes_of(request);
  for (const QueuedCall& call : calls_) {
    bytes += call.cell() != nullptr ? bytes_of(*call.cell()->request) : 0;
  }
  if (bytes > limits::queued_bytes) {
    return "The cells that wait for this kernel would pass the limit of " +
           std::to_string(limits::queued_bytes / limits::mib) +
           " MiB of code and tools. This one did not run";
  }
  return std::nullopt;
}

void CallQueue::push_put_back(UnreportedChanges changes) {
  calls_.push_front({PutBackCall{std::move(changes)}});
}

std::list<QueuedCall> CallQueue::push_close(CloseId close, bool whole_session) {
  std::list<QueuedCall> displaced;
  for (QueuedCall& call : std::exchange(calls_, {})) {
    (call.is_close() ? calls_ : displaced).push_back(std::move(call));
  }
  push({CloseCall{close, whole_session}});
  return displaced;
}

void CallQueue::add_waiter(Waiter waiter) {
  const auto last =
      std::find_if_not(calls_.rbegin(), calls_.rend(), std::mem_fn(&QueuedCall::operation));
  const bool shares = last != calls_.rend() && last->has_result();
  (shares ? *last : *calls_.insert(last.base(), {WaitCall{}})).waiters.add(waiter);
}

QueuedCall CallQueue::pop() {
  QueuedCall call = std::move(calls_.front());
  calls_.pop_front();
  return call;
}

std::optional<QueuedCall> CallQueue::cancel(CallId call) {
  for (auto queued = calls_.begin(); queued != calls_.end(); ++queued) {
    const bool its_cell =
        queued->waiters.remove(call) && queued->cell() != nullptr && queued->cell()->call == call;
    if (its_cell || (queued->operation() != nullptr && queued->operation()->call == call)) {
      QueuedCall own = std::move(*queued);
      calls_.erase(queued);
      return own;
    }
  }
  return std::nullopt;
}

std::list<QueuedCall> CallQueue::take_dependent_cells() {
  std::list<QueuedCall> cells;
  for (auto next = calls_.begin(); next != calls_.end();) {
    const auto call = next++;
    if (discards_variables(*call)) {
      break;
    }
    if (call->cell() != nullptr) {
      cells.splice(cells.end(), calls_, call);
    }
  }
  return cells;
}

bool CallQueue::starts_afresh() const {
  return std::ranges::any_of(calls_, discards_variables);
}

void CallQueue::drop_all_but_upkeep() {
  std::erase_if(calls_, [](const QueuedCall& call) {
    return call.has_result() || call.operation() != nullptr;
  });
}

std::vector<CallQueue::Impatient> CallQueue::take_impatient(Time now) {
  std::vector<Impatient> found;
  for (QueuedCall& call : calls_) {
    if (Waiters waiters = call.waiters.take_impatient(now); !waiters.empty()) {
      found.push_back({call.cell(), std::move(waiters)});
    }
  }
  return found;
}

std::optional<Time> CallQueue::first_patience_end() const {
  std::optional<Time> first;
  for (const QueuedCall& call : calls_) {
    first = earliest(first, call.waiters.first_patience_end());
  }
  return first;
}

} // namespace holdfast
