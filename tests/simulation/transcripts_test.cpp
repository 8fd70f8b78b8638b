// Plays tests/transcripts/ on the simulator's model of the runner. The README there has the format.

#include "faults/sim/model_machine.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/base64.hpp"
#include "protocol/wire/runner_program.hpp"

#include <gtest/gtest.h>
#include <libdeflate.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <sstream>

namespace holdfast::faults::transcripts {
namespace {

using nlohmann::json;
using namespace std::chrono_literals;

constexpr int format = 1;
constexpr std::uint64_t last_ping = 1'000'000;
// Less than the waits in defaults.json, so an answer that needs one to run out counts as missing.
constexpr Duration patience = 60s;
// A seed decides the latencies, and so the order in which frames and timers meet.
constexpr int seeds = 20;

struct Mismatch : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// One model kernel in eight logs an event that no runner has, to stand for a later release.
struct LaterRelease : std::exception {};

json read_file(const std::string& name) {
  json file = json::parse(std::ifstream(std::filesystem::path(HOLDFAST_TRANSCRIPTS) / name));
  if (file.at("format") != format) {
    throw std::runtime_error(name + " has another format");
  }
  return file;
}

void require_keys(const json& object, std::initializer_list<std::string_view> known) {
  for (const auto& item : object.items()) {
    if (std::ranges::find(known, item.key()) == known.end()) {
      throw Mismatch("unknown keys in " + object.dump());
    }
  }
}

/// The frame as far as the transcript spells it out, less its verb.
Frame read_frame(const json& frame) {
  require_keys(frame, {"verb", "cell", "index", "offset", "total", "text", "ends", "json", "lines",
                       "do", "terms", "output"});
  const std::string text = frame.value("text", "");
  return {.cell = {frame.value("cell", 0UL)},
          .index = frame.value("index", 0UL),
          .offset = frame.value("offset", 0UL),
          .total = frame.value("total", text.size()),
          .payload = text};
}

/// Unlike `append_frame`, it can write a verb that this release does not know.
std::string frame_line(const std::string& verb, const Frame& frame) {
  std::string body = verb + ' ';
  for (const std::uint64_t number : {frame.cell.value, frame.index, frame.offset, frame.total}) {
    body += std::to_string(number) + ' ';
  }
  append_base64(body, frame.payload);
  return "~hf1 " + to_hex(libdeflate_crc32(0, body.data(), body.size()), 8) + ' ' + body + '\n';
}

std::string document_lines(const Frame& model, std::string_view document) {
  std::string lines;
  for (const Frame& piece : split_document(model, document, limits::frame_payload_bytes)) {
    append_frame(lines, piece);
  }
  return lines;
}

std::string describe_frame(const std::optional<Frame>& frame) {
  return frame ? json{name_of(frame->verb), frame->cell.value, frame->index,
                      frame->offset,        frame->total,      frame->payload}
                     .dump()
               : "nothing";
}

Action read_action(const json& action) {
  using enum Action::Kind;
  if (action.contains("sleep")) {
    return {.kind = sleep, .duration = from_seconds(action["sleep"].get<double>())};
  }
  if (action.contains("exit")) {
    return {.kind = exit, .count = action["exit"].get<std::size_t>()};
  }
  for (const auto& [name, kind] :
       {std::pair{"set", set}, {"get", get}, {"print", print}, {"tool", tool}, {"raise", raise}}) {
    if (action.contains(name)) {
      return {kind, action[name].get<std::string>(), action.value("to", json()).dump()};
    }
  }
  throw Mismatch("unknown action " + action.dump());
}

bool is_variable(const json& value) {
  return value.is_string() && value.get<std::string>().starts_with('$');
}

class Variables {
public:
  [[nodiscard]] json fill(json value) const {
    if (value.is_structured()) {
      for (json& item : value) {
        item = fill(item);
      }
    }
    return is_variable(value) ? values_.at(value.get<std::string>()) : value;
  }

  bool frame_fits(const json& pattern, const Frame& found) {
    const Frame wanted = read_frame(pattern);
    if (name_of(found.verb) != pattern.at("verb").get<std::string>() || found.cell != wanted.cell ||
        found.index != wanted.index || found.offset != wanted.offset) {
      return false;
    }
    if (pattern.contains("json") || pattern.contains("lines")) {
      json documents = json::array();
      std::istringstream lines(found.payload);
      for (std::string line; std::getline(lines, line);) {
        documents.push_back(json::parse(line));
      }
      return found.total == found.payload.size() &&
             fits(pattern.contains("json") ? json::array({pattern["json"]}) : pattern["lines"],
                  documents);
    }
    return pattern.contains("ends") ? found.payload.ends_with(pattern["ends"].get<std::string>())
                                    : found.payload == wanted.payload;
  }

  bool fits(const json& pattern, const json& value) {
    if (pattern.is_object()) {
      return value.is_object() && keys_fit(pattern, value);
    }
    if (pattern.is_array()) {
      return value.is_array() &&
             std::equal(pattern.begin(), pattern.end(), value.begin(), value.end(),
                        [this](const json& one, const json& other) { return fits(one, other); });
    }
    if (!is_variable(pattern)) {
      return pattern == value;
    }
    const std::map<std::string, bool> kinds{
        {"$text", value.is_string()}, {"$number", value.is_number()}, {"$list", value.is_array()}};
    const auto name = pattern.get<std::string>();
    return kinds.contains(name) ? kinds.at(name)
                                : values_.try_emplace(name, value).first->second == value;
  }

private:
  bool keys_fit(const json& pattern, const json& value) {
    bool all = true;
    for (const auto& [key, item] : pattern.items()) {
      all &=
          item == "$absent" ? !value.contains(key) : value.contains(key) && fits(item, value[key]);
    }
    return all;
  }

  std::map<std::string, json> values_{{"$id", "00112233aabbccdd"}, {"$base", "/tmp"}};
};

/// A transcript judges by frames alone.
class NoAudience final : public RunListener {
  void on_event(HostLife /*host*/, Event /*event*/) override {}
  void on_machine_event(std::string_view /*what*/, const Target& /*target*/,
                        std::optional<StepIndex> /*step*/, Facts /*facts*/) override {}
  void on_result(StepIndex /*step*/, const Result& /*result*/) override {}
  void on_reply(StepIndex /*step*/, std::string /*reply*/, bool /*had_problems*/) override {}
  void on_operated(StepIndex /*step*/, const OperationResult& /*result*/,
                   std::string_view /*value*/) override {}
  void on_stdout(StepIndex /*step*/, std::string_view /*text*/) override {}
  void on_tool_call(StepIndex /*step*/, const ToolCall& /*call*/,
                    std::function<void(ToolReply)> /*answer*/) override {}
  void on_breakdown(std::string what) override { ADD_FAILURE() << what; }
};

/// One command on a model machine, as its host sees it.
class ModelCommand {
public:
  ModelCommand(ModelMachine& machine, Wire wire, std::string input)
      : scheduler_(machine.simulation().scheduler),
        process_(machine.link().start(
            {1}, {.wire = wire, .input = std::move(input)},
            {.on_stdout = [this](const std::string& bytes) { reader_.read(bytes, frames_); },
             .on_exit = [this](const auto& /*exit*/) { exited_ = true; }})) {}

  void send(std::string bytes) { process_->write(std::move(bytes)); }
  [[nodiscard]] bool exited() const { return exited_; }

  /// The next frame that is no heartbeat, unless the command exits or stays silent.
  std::optional<Frame> next() {
    const Duration limit = scheduler_.now() + patience;
    do {
      while (taken_ < frames_.size()) {
        const Frame& frame = frames_[taken_++];
        if (frame.verb == Verb::unknown) {
          throw LaterRelease();
        }
        if (frame.verb != Verb::pong || frame.index != 0) {
          return frame;
        }
      }
    } while (!exited_ && scheduler_.step(limit));
    return std::nullopt;
  }

private:
  Scheduler& scheduler_;
  FrameReader reader_;
  std::vector<Frame> frames_;
  std::size_t taken_ = 0;
  bool exited_ = false;
  std::unique_ptr<Process> process_;
};

class Player {
public:
  Player(const std::string& machine, Wire wire, std::uint64_t seed)
      : wire_(wire), simulation_(seed), machine_(simulation_, {}) {
    simulation_.history = &history_;
    simulation_.run_listener = &run_listener_;
    if (!machine.empty()) {
      const std::map<std::string, Fault::Kind> faults{{"unwritable", Fault::Kind::read_only_disk},
                                                      {"no_fork", Fault::Kind::no_fork}};
      machine_.inject({.kind = faults.at(machine)}, {});
    }
  }

  void play(const json& step) {
    require_keys(step, {"note", "open", "poll", "send", "expect"});
    json expected = step.at("expect");
    const std::string last = expected.empty() ? "" : expected.back().value("verb", "");
    const bool verdict = last == "gone" || last == "cannot" || last == "failed";
    send(step);
    if (wire_ == Wire::files && !step.contains("open")) {
      expect({{"verb", "hello"}, {"json", {{"incarnation", "$incarnation"}}}});
    }
    if (wire_ == Wire::files && !verdict) {
      expected.push_back({{"verb", "end"}});
    }
    for (const json& pattern : expected) {
      expect(pattern);
    }
    expect_nothing_more(wire_ == Wire::files || verdict || last == "disposed");
    if (std::ranges::any_of(simulation_.truth.runs, &Truth::Run::got_foreign_reply)) {
      throw Mismatch("a tool did not return its mark");
    }
  }

private:
  void send(const json& step) {
    std::string frames;
    for (const json& frame : step.value("send", json::array())) {
      frames += encode(frame);
    }
    if (!step.contains("open") && wire_ == Wire::stream) {
      command_.value().send(frames);
      return;
    }
    const json keys = step.value("open", step.value("poll", json::object()));
    const std::string mode = keys.value("mode", "attach");
    json request = defaults_.at("open").at(mode);
    request.update(keys);
    request.update({{"mode", mode}, {"wire", wire_ == Wire::files ? "files" : "stream"}});
    command_.emplace(machine_, wire_,
                     document_lines({Verb::open}, variables_.fill(request).dump()) + frames);
  }

  std::string encode(const json& sent) {
    const Frame frame = read_frame(sent);
    const auto verb = sent.at("verb").get<std::string>();
    if (verb == "cell") {
      return document_lines({Verb::cell, frame.cell}, cell_document(sent));
    }
    if (verb == "operate") {
      json terms = defaults_.at("operate");
      terms.update(variables_.fill(sent.at("terms")));
      return document_lines({Verb::operate, {}, frame.index}, terms.dump());
    }
    if (verb != "pack") {
      return frame_line(verb, frame);
    }
    std::string lines;
    for (std::size_t index = 0; index < runner::packs.size(); ++index) {
      lines += document_lines({Verb::pack, {}, index}, runner::packs.at(index).document());
    }
    return lines;
  }

  /// The model finds a cell's actions in the history, by the number that its code holds.
  std::string cell_document(const json& sent) {
    Step& step = history_.steps.emplace_back();
    for (const json& action : sent.at("do")) {
      if (action.contains("value")) {
        step.value = action["value"].dump();
      } else {
        step.actions.push_back(read_action(action));
      }
    }
    json terms = defaults_.at("cell");
    terms["code"] = model_code(history_, history_.steps.size() - 1);
    terms["token"] = "token-" + sent.at("cell").dump();
    terms.update(variables_.fill(sent.value("terms", json::object())));
    return terms.dump();
  }

  void expect(const json& pattern) {
    std::optional<Frame> found = command_.value().next();
    if (pattern.contains("output")) {
      std::string output;
      for (; found && found->verb == Verb::output; found = command_.value().next()) {
        output += found->payload;
      }
      if (!variables_.fits(pattern["output"], json::parse(output, nullptr, false))) {
        throw Mismatch("wanted the output " + pattern["output"].dump() + ", got " + output);
      }
    }
    if (!found || !variables_.frame_fits(pattern, *found)) {
      throw Mismatch("wanted " + pattern.dump() + ", got " + describe_frame(found));
    }
  }

  void expect_nothing_more(bool exits) {
    if (!exits) {
      command_.value().send(frame_line("ping", {.index = last_ping}));
      expect({{"verb", "pong"}, {"index", last_ping}});
    } else if (const auto extra = command_.value().next(); extra || !command_.value().exited()) {
      throw Mismatch("wanted the command to exit, got " + describe_frame(extra));
    }
  }

  const json defaults_ = read_file("defaults.json");
  Wire wire_;
  Variables variables_;
  History history_;
  NoAudience run_listener_;
  SimulationState simulation_;
  ModelMachine machine_;
  std::optional<ModelCommand> command_;
};

struct Outcome {
  /// From 1, or 0 if every step passed.
  std::size_t failed_step = 0;
  std::string complaint;
};

Outcome play_seed(const json& transcript, Wire wire, std::uint64_t seed) {
  Player player(transcript.value("machine", ""), wire, seed);
  for (std::size_t index = 0; index < transcript.at("steps").size(); ++index) {
    try {
      player.play(transcript["steps"][index]);
    } catch (const Mismatch& mismatch) {
      return {index + 1, mismatch.what()};
    }
  }
  return {};
}

struct Case {
  std::string file;
  std::string wire;
};

void expect_of_every_seed(const Case& one, std::size_t failed_step) {
  const json transcript = read_file(one.file);
  int played = 0;
  for (std::uint64_t seed = 1; played < seeds; ++seed) {
    ASSERT_LE(seed, 2U * seeds) << "too many kernels logged an unknown event";
    try {
      const Outcome outcome =
          play_seed(transcript, one.wire == "files" ? Wire::files : Wire::stream, seed);
      ASSERT_EQ(outcome.failed_step, failed_step) << "seed " << seed << ": " << outcome.complaint;
      ++played;
    } catch (const LaterRelease&) {
      continue;
    }
  }
}

std::vector<Case> cases_in(const std::string& folder) {
  std::vector<std::string> files;
  for (const auto& entry :
       std::filesystem::directory_iterator(std::filesystem::path(HOLDFAST_TRANSCRIPTS) / folder)) {
    if (entry.path().extension() == ".json" && entry.path().stem() != "defaults") {
      files.push_back(folder + '/' + entry.path().filename().string());
    }
  }
  std::sort(files.begin(), files.end());
  std::vector<Case> cases;
  for (const std::string& file : files) {
    const json transcript = read_file(file);
    for (const json& wire : transcript.at("wires")) {
      cases.push_back({file, wire.get<std::string>()});
    }
  }
  return cases;
}

void PrintTo(const Case& one, std::ostream* out) { // NOLINT(readability-identifier-naming)
  *out << std::filesystem::path(one.file).stem().string() << "_on_" << one.wire;
}

class Transcript : public testing::TestWithParam<Case> {};
class WrongTranscript : public testing::TestWithParam<Case> {};

TEST_P(Transcript, PassesOnTheModel) {
  expect_of_every_seed(GetParam(), 0);
}

TEST_P(WrongTranscript, FailsAtItsWrongStep) {
  const auto step = read_file(GetParam().file).at("fails_at").get<std::size_t>();
  ASSERT_GT(step, 0U);
  expect_of_every_seed(GetParam(), step);
}

INSTANTIATE_TEST_SUITE_P(Wire, Transcript, testing::ValuesIn(cases_in(".")),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Wire, WrongTranscript, testing::ValuesIn(cases_in("wrong")),
                         testing::PrintToStringParamName());

} // namespace
} // namespace holdfast::faults::transcripts
