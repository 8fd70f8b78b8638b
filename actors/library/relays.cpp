#include "actors/library/relays.hpp"

#include "actors/library/translation.hpp"
#include "actors/platform/log.hpp"
#include "protocol/base/json_view.hpp"

#include <algorithm>
#include <deque>

namespace holdfast_v1 {
namespace {

/// Tells one call's output and then its result, in order. The backlog needs no limit of its own,
/// because a cell's streamed output has one.
class Mailbox : public std::enable_shared_from_this<Mailbox> {
public:
  Mailbox(std::shared_ptr<CallbackThreads> threads, std::shared_ptr<const CellOptions> options,
          std::shared_ptr<Answer<Result>> answer)
      : threads_(std::move(threads)), options_(std::move(options)), answer_(std::move(answer)) {}

  void add_output(Stream stream, std::string_view text) {
    const std::lock_guard lock(mutex_);
    if (output_.empty() || output_.back().first != stream) {
      output_.emplace_back(stream, "");
    }
    output_.back().second += text;
    wake();
  }

  void add_result(Result result) {
    const std::lock_guard lock(mutex_);
    result_ = std::move(result);
    const bool nothing_to_tell = !delivering_ && output_.empty() && !options_->on_result;
    if (nothing_to_tell || !wake()) {
      answer_->give(std::move(*result_));
    }
  }

private:
  /// Whether a thread is on its way.
  bool wake() {
    try {
      if (!delivering_) {
        threads_->run([self = shared_from_this()] { self->deliver(); });
        delivering_ = true;
      }
    } catch (const std::system_error& error) {
      holdfast::log(holdfast::LogLevel::warn,
                    std::string("there is no thread for a callback: ") + error.what());
    }
    return delivering_;
  }

  void deliver() {
    std::unique_lock lock(mutex_);
    while (!output_.empty()) {
      const auto piece = std::move(output_.front());
      output_.pop_front();
      lock.unlock();
      output_failed_ = output_failed_ || !survives("on_output", [&] {
                         options_->on_output(piece.first, piece.second);
                       });
      lock.lock();
    }
    delivering_ = false;
    if (result_) {
      lock.unlock();
      if (options_->on_result) {
        survives("on_result", [&] { options_->on_result(*result_); });
      }
      answer_->give(std::move(*result_));
    }
  }

  static bool survives(const std::string& name, const std::function<void()>& callback) {
    try {
      callback();
      return true;
    } catch (...) {
      holdfast::log(holdfast::LogLevel::warn, name + " threw: " + describe_exception());
      return false;
    }
  }

  std::shared_ptr<CallbackThreads> threads_;
  std::shared_ptr<const CellOptions> options_;
  std::shared_ptr<Answer<Result>> answer_;
  std::mutex mutex_;
  std::deque<std::pair<Stream, std::string>> output_;
  std::optional<Result> result_;
  bool delivering_ = false;
  bool output_failed_ = false;
};

/// Runs `work` on a thread of its own and `done` on the host's. An exception becomes `failure`.
template <class Reply>
void hand_off(const Threads& threads, std::function<Reply()> work, Reply (*failure)(std::string),
              const std::function<void(Reply)>& done) {
  try {
    threads.callbacks->run([host = threads.host, work = std::move(work), failure, done] {
      Reply reply;
      try {
        reply = work();
      } catch (...) {
        reply = failure(describe_exception());
      }
      host->post(
          [done, reply = std::move(reply)](holdfast::Engine&) mutable { done(std::move(reply)); });
    });
  } catch (const std::system_error& error) {
    done(failure(std::string("the host has no thread to run it on: ") + error.what()));
  }
}

holdfast::ToolReply tool_failure(std::string reason) {
  return {.ok = false, .text = std::move(reason)};
}

holdfast::ClientAnswer command_failure(std::string reason) {
  return {.failure = std::move(reason)};
}

holdfast::ToolReply call_tool(const std::vector<Tool>& tools, const holdfast::ToolCall& call) {
  // The poller lets only the cell's own tools through.
  const std::string reply = std::ranges::find(tools, call.tool, &Tool::name)->call(call.arguments);
  try {
    return {.text = std::string(holdfast::JsonView::parse(reply).raw())};
  } catch (const holdfast::JsonError& error) {
    return tool_failure("'" + call.tool + "' ran, but its reply is not JSON: " + error.what());
  }
}

} // namespace

holdfast::Caller relay_cell(const Threads& threads, CellOptions options, const Publisher& publish,
                            std::shared_ptr<Answer<Result>> answer) {
  if (!options.on_output && !options.on_result && options.tools.empty()) {
    return {.on_result = [answer, publish](const holdfast::Result& result) {
      answer->give(publish(result));
    }};
  }
  const auto shared = threads.callbacks->share(std::move(options));
  const auto mailbox = std::make_shared<Mailbox>(threads.callbacks, shared, std::move(answer));
  holdfast::Caller caller;
  caller.on_result = [mailbox, publish](const holdfast::Result& result) {
    mailbox->add_result(publish(result));
  };
  if (shared->on_output) {
    caller.on_output = [mailbox](holdfast::OutputStream stream, std::string_view text) {
      mailbox->add_output(stream == holdfast::OutputStream::out ? Stream::out : Stream::err, text);
    };
  }
  caller.on_tool_call = [threads, shared](const holdfast::ToolCall& call,
                                          const std::function<void(holdfast::ToolReply)>& done) {
    hand_off<holdfast::ToolReply>(
        threads, [shared, call] { return call_tool(shared->tools, call); }, tool_failure, done);
  };
  return caller;
}

holdfast::ClientExecutor relay_commands(const Threads& threads,
                                        std::function<CommandResult(const Command&)> executor) {
  if (!executor) {
    return {};
  }
  return [threads, shared = threads.callbacks->share(std::move(executor))](
             const holdfast::ClientCommand& asked,
             const std::function<void(holdfast::ClientAnswer)>& done) {
    const auto work = [shared, command = Command{.backend = asked.target.backend.uri,
                                                 .session = asked.target.owner.session,
                                                 .child = asked.target.owner.child,
                                                 .command = asked.command,
                                                 .input = asked.input,
                                                 .timeout = asked.timeout}] {
      CommandResult result = (*shared)(command);
      return holdfast::ClientAnswer{std::move(result.output), result.returncode};
    };
    hand_off<holdfast::ClientAnswer>(threads, work, command_failure, done);
    return std::function<void()>();
  };
}

} // namespace holdfast_v1
