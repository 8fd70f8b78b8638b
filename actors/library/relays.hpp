#pragma once

#include "actors/library/answer.hpp"
#include "actors/library/callback_threads.hpp"
#include "actors/library/host_thread.hpp"

/// Carry what the host's thread has to say to the user's callbacks, and their answers back.
namespace holdfast_v1 {

struct Threads {
  std::shared_ptr<HostThread> host = std::make_shared<HostThread>();
  std::shared_ptr<CallbackThreads> callbacks = std::make_shared<CallbackThreads>();
};

/// Makes the public form of a result, on the host's thread.
using Publisher = std::function<Result(const holdfast::Result&)>;

/// Takes the callbacks of `options`.
holdfast::Caller relay_cell(const Threads& threads, CellOptions options, const Publisher& publish,
                            std::shared_ptr<Answer<Result>> answer);

holdfast::ClientExecutor relay_commands(const Threads& threads,
                                        std::function<CommandResult(const Command&)> executor);

} // namespace holdfast_v1
