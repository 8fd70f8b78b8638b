#include "tools/holdfast/runtime/command_tools.hpp"

#include "protocol/base/json_view.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"
#include "protocol/text/captured_text.hpp"

#include <algorithm>
#include <list>

namespace holdfast::cli {
namespace {

ToolReply failure(const CommandTool& tool, const std::string& problem) {
  return {.ok = false, .text = "tool " + in_quotes(tool.tool.name) + " " + problem};
}

std::string json_or_text(std::string_view output) {
  try {
    return std::string(JsonView::parse(output).raw());
  } catch (const JsonError&) {
    return json_string(replace_invalid_utf8(output));
  }
}

ToolReply reply_from(const CommandTool& tool, const HostCommandResult& result) {
  if (result.overflowed) {
    return failure(tool, "wrote more than the limit of " + std::to_string(limits::document_bytes) +
                             " bytes");
  }
  if (result.exit.launched && result.exit.code == 0) {
    return {.text = json_or_text(result.output)};
  }
  std::string words = clean_text(result.exit.errors, {}, limits::transport_words_bytes);
  words.erase(words.find_last_not_of(" \r\n") + 1);
  const std::string problem = result.exit.launched
                                  ? "exited with code " + std::to_string(result.exit.code)
                                  : "could not be started";
  return failure(tool, words.empty() ? problem : problem + ": " + words);
}

/// The commands of one cell.
class CommandQueue {
public:
  explicit CommandQueue(Runtime& runtime) : runtime_(runtime) {}

  void add(const ToolCall& call, std::function<void(ToolReply)> answer) {
    const auto& tools = runtime_.config().tools;
    const auto tool = std::ranges::find_if(
        tools, [&](const CommandTool& known) { return known.tool.name == call.tool; });
    if (tool == tools.end()) {
      answer({.ok = false, .text = "there is no tool named " + in_quotes(call.tool)});
      return;
    }
    waiting_.push_back(
        {.tool = &*tool, .input = call.arguments + '\n', .answer = std::move(answer)});
    start_next();
  }

  void end_all() {
    waiting_.clear();
    running_.clear();
  }

private:
  struct Job {
    const CommandTool* tool;
    std::string input;
    std::function<void(ToolReply)> answer;
    std::unique_ptr<Activity> command;
    std::unique_ptr<Alarm> deadline;
  };
  using Jobs = std::list<Job>;

  void start_next() {
    if (waiting_.empty() || running_.size() >= limits::running_tool_commands) {
      return;
    }
    const auto job = waiting_.begin();
    running_.splice(running_.end(), waiting_, job);
    RealWorld& world = runtime_.world();
    job->command = world.run_command({.argv = job->tool->argv,
                                      .input = std::move(job->input),
                                      .output_limit = limits::document_bytes},
                                     [this, job](const HostCommandResult& result) {
                                       finish(job, reply_from(*job->tool, result));
                                     });
    if (const auto timeout = job->tool->timeout) {
      job->deadline = world.make_alarm([this, job, after = *timeout] {
        finish(job, failure(*job->tool, "timed out after " + describe(after)));
      });
      job->deadline->set(world.now() + *timeout);
    }
  }

  void finish(Jobs::iterator job, ToolReply reply) {
    const auto answer = std::move(job->answer);
    running_.erase(job);
    start_next();
    answer(std::move(reply));
  }

  Runtime& runtime_;
  Jobs waiting_;
  Jobs running_;
};

/// The calls of one cell.
struct ConfigToolCalls {
  CommandQueue commands;
  ToolServers::CellCalls servers;
};

} // namespace

void offer_command_tools(Runtime& runtime, CellRequest& request, Caller& caller) {
  if (runtime.config().tools.empty() && runtime.config().tool_servers.empty()) {
    return;
  }
  for (const CommandTool& tool : runtime.config().tools) {
    request.tools.push_back(tool.tool);
  }
  // After a `running` result no other follows; the calls then end when the engine drops this.
  auto calls = std::make_shared<ConfigToolCalls>(
      ConfigToolCalls{CommandQueue(runtime), runtime.tool_servers().offer(request)});
  caller.on_tool_call = [calls](const ToolCall& call, std::function<void(ToolReply)> answer) {
    if (calls->servers.has(call.tool)) {
      calls->servers.add(call, std::move(answer));
    } else {
      calls->commands.add(call, std::move(answer));
    }
  };
  caller.on_result = [calls, tell = std::move(caller.on_result)](const Result& result) {
    if (result.status != Status::running) {
      calls->commands.end_all();
      calls->servers.end_all();
    }
    tell(result);
  };
}

} // namespace holdfast::cli
