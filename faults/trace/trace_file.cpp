#include "faults/trace/trace_file.hpp"

#include "faults/scenario/whole_file.hpp"
#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/owner.hpp"
#include "protocol/schema/wording.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <map>

namespace holdfast::faults {
namespace {

namespace fs = std::filesystem;

constexpr double longest_seconds = to_seconds(limits::longest_time);
// Early in the 22nd century: any difference of two such times fits in a `Duration`.
constexpr double latest_wall_time = 4.2e9;

bool is_plain_key(std::string_view key) {
  return key.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789_") == std::string_view::npos;
}

class TraceReader {
public:
  void read(std::string_view text) {
    const std::size_t good_before = good_lines_;
    const bool blank = text.find_first_not_of(" \t\r\n") == std::string_view::npos;
    while (!text.empty()) {
      const std::string_view line = text.substr(0, text.find('\n'));
      text.remove_prefix(std::min(line.size() + 1, text.size()));
      if (line.find_first_not_of(" \t\r") != std::string_view::npos) {
        ++(take(line) ? good_lines_ : trace_.damaged_lines);
      }
    }
    if (!blank && good_lines_ == good_before) {
      throw UsageError("not a trace: no line of it is a JSON object with 't', 'actor' and 'event'");
    }
  }

  TraceFile finish() {
    if (trace_.events.empty()) {
      throw UsageError("the trace holds no events");
    }
    place_on_one_clock();
    std::ranges::stable_sort(trace_.events, {}, &TracedEvent::time);
    const Duration first = trace_.events.front().time;
    Duration earliest{};
    for (TracedEvent& event : trace_.events) {
      event.time = std::max(event.time - first, earliest);
      earliest = event.time + Duration{1};
    }
    if (!origins_.empty()) {
      trace_.wall_time = to_seconds(first);
    }
    return std::move(trace_);
  }

private:
  bool take(std::string_view line) {
    if (line.size() > trace_limits::line_bytes || nests_deeper_than(line, trace_limits::depth) ||
        line.find('"') == std::string_view::npos) {
      return false;
    }
    const auto json = nlohmann::json::parse(line, nullptr, false);
    std::optional<TracedEvent> event = json.is_object() ? read_event(json) : std::nullopt;
    if (event && event->what == "trace") {
      take_header(*event);
    } else if (event) {
      trace_.events.push_back(std::move(*event));
    }
    return event.has_value();
  }

  std::string_view keep(const std::string& word) { return *trace_.words->insert(word).first; }

  std::optional<TracedEvent> read_event(const nlohmann::json& json) {
    TracedEvent event;
    for (const auto& [key, value] : json.items()) {
      if (!is_plain_key(key)) {
        continue;
      }
      if (value.is_string()) {
        event.facts.emplace_back(keep(key), value.get<std::string>());
      } else if (value.is_number()) {
        event.facts.emplace_back(keep(key), value.get<double>());
      } else if (value.is_boolean()) {
        event.facts.emplace_back(keep(key), value.get<bool>());
      }
    }
    const std::optional<Duration> time = event.seconds("t");
    event.actor = keep(event.word("actor"));
    event.what = keep(event.word("event"));
    if (!time || event.actor.empty() || event.what.empty()) {
      return std::nullopt;
    }
    event.time = *time;
    event.host = event.word("host");
    event.owner = event.word("owner");
    event.cell = event.word("cell");
    std::erase_if(event.facts, [](const auto& fact) {
      constexpr std::array taken{"t", "actor", "event", "host", "owner", "cell"};
      return std::ranges::count(taken, fact.first) > 0;
    });
    return event;
  }

  void take_header(const TracedEvent& header) {
    if (header.fact<double>("format") > trace_format) {
      throw UsageError(
          "the trace has a newer format; this version of Holdfast reads up to format " +
          std::to_string(trace_format));
    }
    trace_.formats[header.host] = header.fact<double>("format").value_or(1);
    if (const double wall = header.fact<double>("wall_time").value_or(-1);
        wall >= 0 && wall < latest_wall_time) {
      origins_[header.host] = from_seconds(wall);
    }
    if (header.host.empty()) {
      trace_.replayed = true;
      trace_.scenario = header.word("scenario");
    }
  }

  // Converts each host's times to one clock. A host whose header is missing is placed by where its
  // first line stands in the file.
  void place_on_one_clock() {
    auto origins = origins_;
    Duration latest{};
    if (!origins.empty()) {
      latest = std::ranges::min_element(origins, {}, [](const auto& host) {
                 return host.second;
               })->second;
    }
    for (TracedEvent& event : trace_.events) {
      const Duration guess = trace_.replayed ? Duration{} : latest - event.time;
      event.time += origins.try_emplace(event.host, guess).first->second;
      latest = std::min(std::max(latest, event.time), from_seconds(latest_wall_time));
    }
  }

  TraceFile trace_;
  std::size_t good_lines_ = 0;
  /// When each real host started.
  std::map<std::string, Duration> origins_;
};

std::vector<fs::path> files_at(const fs::path& path) {
  std::error_code ignored;
  if (!fs::is_directory(path, ignored)) {
    return {path};
  }
  const fs::path folder = fs::is_directory(path / "traces", ignored) ? path / "traces" : path;
  std::vector<fs::path> files;
  for (std::size_t age = limits::trace_files; age-- > 0;) {
    const auto file = folder / ("trace" + (age == 0 ? "" : '.' + std::to_string(age)) + ".jsonl");
    if (fs::exists(file, ignored)) {
      files.push_back(file);
    }
  }
  if (files.empty()) {
    throw UsageError(printable(path.string()) + ": this directory holds no trace.jsonl");
  }
  return files;
}

} // namespace

std::optional<Duration> TracedEvent::seconds(std::string_view key) const {
  const double number = fact<double>(key).value_or(-1);
  return number >= 0 && number <= longest_seconds ? std::optional(from_seconds(number))
                                                  : std::nullopt;
}

TraceFile parse_trace(std::string_view text) {
  TraceReader reader;
  reader.read(text);
  return reader.finish();
}

TraceFile read_traces(const std::vector<std::string>& paths) {
  TraceReader reader;
  std::size_t room = trace_limits::bytes;
  for (const std::string& path : paths) {
    for (const fs::path& file : files_at(path)) {
      about_file(file, [&] {
        const std::string text = read_file(file, room);
        if (text.size() > room) {
          throw UsageError("the trace is larger than " +
                           std::to_string(trace_limits::bytes >> 20U) +
                           " MiB; any run of its lines is a trace too");
        }
        room -= text.size();
        reader.read(text);
      });
    }
  }
  return about_file(paths.at(0), [&] { return reader.finish(); });
}

} // namespace holdfast::faults
