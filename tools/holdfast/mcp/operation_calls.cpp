#include "tools/holdfast/mcp/operation_calls.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/render/text_layout.hpp"
#include "tools/holdfast/config/host_files.hpp"

#include <algorithm>
#include <utility>

namespace holdfast::cli {
namespace {

bool is_same_transfer(const TransferOrder& one, const TransferOrder& other) {
  return one.way == other.way && one.transfer.from == other.transfer.from &&
         one.transfer.to == other.transfer.to && one.transfer.overwrite == other.transfer.overwrite;
}

} // namespace

OperationCalls::OperationCalls(Runtime& runtime, Conversation& cells, Target target,
                               Duration patience)
    : runtime_(runtime), cells_(cells), target_(std::move(target)), patience_(patience) {}

template <class Value, class Tell>
OperationCalls::Errand& OperationCalls::begin(Operation<Value> operation, Tell tell) {
  resolve_local_paths(operation.request, runtime_.config().settings);
  const std::weak_ptr<Errand> weak = errands_.emplace_back(std::make_shared<Errand>());
  const auto done = [this, weak, tell](OperationAnswer<Value> answer) {
    if (const auto errand = weak.lock(); errand && !errand->outcome) {
      conclude(*errand, tell(std::move(answer)));
    }
  };
  cells_.after_earlier_cells([this, weak, operation = std::move(operation), done]() mutable {
    if (const auto errand = weak.lock()) {
      errand->asked = start(runtime_.engine(), std::move(operation), done);
    }
  });
  return *errands_.back();
}

void OperationCalls::transfer(Call call, TransferOrder order) {
  const auto earlier = std::ranges::find_if(errands_, [&](const auto& errand) {
    return errand->order && is_same_transfer(*errand->order, order);
  });
  if (earlier == errands_.end()) {
    order.transfer.progress = std::make_shared<TransferProgress>();
    const auto make =
        order.way == TransferOrder::Way::upload ? upload_operation : download_operation;
    Errand& errand = begin(make(target_, order.transfer), std::bind_front(tell_of_transfer, order));
    errand.order = std::move(order);
    wait_for(errand, std::move(call), patience_);
  } else if (auto outcome = (*earlier)->outcome) {
    errands_.erase(earlier);
    call.answer(std::move(*outcome));
  } else {
    wait_for(**earlier, std::move(call), patience_);
  }
}

void OperationCalls::list_variables(Call call, std::size_t room) {
  Errand& errand = begin(variables_operation(target_), [room](auto answer) {
    return tell_of_variables(std::move(answer), room);
  });
  // A listing that is late is given up, so a very short patience would never let a kernel start.
  wait_for(errand, std::move(call), std::max<Duration>(patience_, limits::deadline_slack));
}

void OperationCalls::wait_for(Errand& errand, Call call, Duration patience) {
  const auto open = errand.calls.insert(errand.calls.end(), {std::move(call), nullptr});
  open->alarm = runtime_.world().make_alarm([this, &errand, open, patience] {
    if (!errand.order) {
      call_off(errand);
      conclude(errand, tell_of_late_variables(patience));
      return;
    }
    // It answers while it is still listed, so that the notes leave this transfer out.
    errand.told_key = open->key;
    open->answer(tell_of_unfinished_transfer(*errand.order));
    errand.calls.erase(open);
  });
  open->alarm->set(runtime_.world().now() + patience);
}

void OperationCalls::conclude(Errand& errand, OperationText outcome) {
  if (errand.calls.empty()) {
    errand.outcome = std::move(outcome);
    return;
  }
  const std::list<OpenCall> calls = std::move(errand.calls);
  remove(errand);
  for (const OpenCall& call : calls) {
    call.answer(outcome);
  }
}

void OperationCalls::cancel(std::string_view key) {
  for (const auto& errand : errands_) {
    const auto call = std::ranges::find(errand->calls, key, &OpenCall::key);
    if (call != errand->calls.end()) {
      call->drop();
      errand->calls.erase(call);
    } else if (errand->told_key != key || errand->outcome) {
      continue;
    }
    if (errand->calls.empty()) {
      call_off(*errand);
      remove(*errand);
    }
    return;
  }
}

void OperationCalls::forget_key(std::string_view key) {
  for (const auto& errand : errands_) {
    if (errand->told_key == key) {
      errand->told_key.clear();
    }
  }
}

// The engine would stop it too, but only after the interrupt has been answered.
void OperationCalls::stop_running_transfer() {
  const auto running = std::ranges::find_if(errands_, [](const auto& errand) {
    return errand->order && errand->order->transfer.progress->counted && !errand->outcome;
  });
  if (running != errands_.end()) {
    Errand& errand = **running;
    call_off(errand);
    const OperationFailure stopped{
        "interrupted", "interrupt_cell stopped it. The copy is either whole or not there."};
    conclude(errand, tell_of_transfer(errand.order.value(), {.failure = stopped}));
  }
}

std::string OperationCalls::take_transfer_notes() {
  std::string transfer_notes;
  for (const auto& errand : errands_) {
    if (errand->order && errand->calls.empty()) {
      const OperationText state =
          errand->outcome ? *errand->outcome : tell_of_unfinished_transfer(*errand->order);
      add_line(transfer_notes, '[' + state.text + ']');
    }
  }
  std::erase_if(errands_, [](const auto& errand) { return errand->outcome.has_value(); });
  return transfer_notes;
}

void OperationCalls::call_off(const Errand& errand) {
  if (errand.asked) {
    runtime_.engine().cancel(*errand.asked);
  }
}

void OperationCalls::remove(const Errand& errand) {
  errands_.erase(
      std::ranges::find_if(errands_, [&](const auto& other) { return other.get() == &errand; }));
}

} // namespace holdfast::cli
