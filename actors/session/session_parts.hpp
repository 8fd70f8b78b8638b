#pragma once

#include "actors/session/aside_interrupts.hpp"
#include "actors/session/call_answers.hpp"
#include "actors/session/call_queue.hpp"
#include "actors/session/kernel_upkeep.hpp"
#include "actors/session/owner_checkpoint.hpp"

namespace holdfast {

/// What a session keeps from one turn to the next. Each part is given only the parts that it uses,
/// which are all above it in this list.
struct SessionParts {
  SessionContext context;
  StoreJobs jobs{context.services, context.port, record_key(context.target)};
  LockedRecord record{context.services, jobs, context.target};
  CallQueue queue;
  KernelSlot slot{context};
  KernelActors kernels{context, record};
  UsageTimes usage{context.services, record};
  LossReporter losses{context, record};
  OwnerCheckpoint checkpoint{context, record, kernels, losses};
  CallAnswers answers{context, record, losses};
  AsideInterrupts interrupts{context, record, kernels};
  KernelUpkeep upkeep{context, record, queue, slot, kernels, usage, losses};
  /// The host has told the session to leave.
  bool leaving = false;
};

} // namespace holdfast
