#include "actors/session/turns/load_turn.hpp"

#include "actors/session/operation_plan.hpp"

namespace holdfast {

void LoadTurn::proceed(Time deadline) {
  state_.emplace<Starting>(Starting{deadline});
  start_kernel(start_plan());
}

void LoadTurn::on_started(Hello hello) {
  context_.mask.learn(hello.secrets);
  candidate_.cells = record_->cells;
  candidate_.kernel = start_plan().new_kernel(std::move(hello));
  candidate_.checkpoint = parts_.checkpoint.new_entry(*candidate_.kernel);
  KernelHandle retired = candidate_.kernel->handle;
  if (candidate_.checkpoint) {
    retired.address.checkpoint = candidate_.checkpoint->terms.place;
  }
  record_->retired = {std::move(retired)};
  record_.sync_next_save();
  RunOperation order = plan_operation(order_.request, candidate_, context_.settings, *deadline());
  state_.emplace<Operating>(Operating{order.deadline, false, order.packs});
  send_operation(std::move(order));
}

void LoadTurn::on_operation_ended(OperationEnded end) {
  if (!std::holds_alternative<OperationDone>(end.outcome)) {
    // Whatever the new kernel did goes with it.
    conclude({.outcome = std::move(end.outcome)});
    return;
  }
  const auto& old = record_->kernel;
  const bool had_state = record_->checkpoint || record_->pending || !record_->unreported.empty() ||
                         (old && (old->executions > 0 || old->given_values));
  context_.history.note("kernel_replaced");
  record_->retired.clear();
  record_.retire_kernel();
  record_.retire_checkpoint();
  parts_.losses.forget();
  // Whoever else uses this session has to hear of it too.
  record_->unreported = {.reset = had_state};
  record_->checkpoint = std::move(candidate_.checkpoint);
  if (record_->checkpoint) {
    record_->checkpoint->values_set = 1;
  }
  LiveKernel& kernel = record_->kernel.emplace(std::move(*candidate_.kernel));
  kernel.given_values = kernel.awaits_first_cell = true;
  note_packs_arrived(kernel, std::get<Operating>(state_).packs);
  if (record_->history.empty()) {
    record_->history = kernel.handle.address.incarnation.text;
  }
  save_first([this] { settle(std::nullopt); });
}

void LoadTurn::settle(std::optional<OperationFailure> failure) {
  if (failure && record_.locked()) {
    // The current actor is the new kernel's.
    parts_.kernels.drop();
  }
  OperationTurn::settle(std::move(failure));
}

} // namespace holdfast
