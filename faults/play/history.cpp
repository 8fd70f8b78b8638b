#include "faults/play/history.hpp"

#include "protocol/base/trace_line.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace holdfast::faults {
namespace {

class Hasher {
public:
  void operator()(std::uint64_t number) { hash_ = std::rotl((hash_ ^ number) * prime, 29); }
  void operator()(std::int64_t number) { (*this)(static_cast<std::uint64_t>(number)); }
  void operator()(bool flag) { (*this)(std::uint64_t{flag ? 1U : 0U}); }
  void operator()(double number) { (*this)(std::bit_cast<std::uint64_t>(number)); }
  void operator()(std::string_view text) {
    std::uint64_t word = 0;
    for (; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
      std::memcpy(&word, text.data(), sizeof word);
      (*this)(word);
    }
    word = text.size();
    for (const char letter : text) {
      word = word << 8U | static_cast<unsigned char>(letter);
    }
    (*this)(word);
  }

  [[nodiscard]] std::uint64_t value() const { return hash_; }

private:
  static constexpr std::uint64_t prime = 0x9e3779b97f4a7c55;
  std::uint64_t hash_ = 1;
};

std::string_view line_around(std::string_view text, std::size_t at) {
  const std::size_t begin = text.substr(0, at).rfind('\n') + 1;
  const std::string_view line = text.substr(begin, text.find('\n', begin) - begin);
  return line.empty() ? "(the end)" : line;
}

std::string line_of(const HistoryEvent& entry) {
  const std::string host = entry.host == HostLife{} ? "" : std::to_string(entry.host.value);
  return trace_line(entry.when.time, host, entry.event);
}

} // namespace

Target target_for(const History& history, const Place& place, std::size_t host) {
  Target target = target_of(place, history.settings);
  if (history.separate_machines && target.backend.kind == BackendKind::local) {
    target.backend.context = "machine-" + std::to_string(host);
  }
  return target;
}

Settings settings_of(const History& history, std::size_t host) {
  Settings settings = history.settings;
  if (history.hosts_without_checkpoints.contains(host)) {
    settings.checkpoint = Checkpoint::off;
  }
  return settings;
}

std::uint64_t hash_of(const History& history) {
  Hasher add;
  for (const auto& [when, host, event] : history.events) {
    add(std::int64_t{when.time.count()});
    add(host.value);
    add(event.what);
    add(event.owner);
    add(event.cell);
    for (const auto& fact : event.facts) {
      std::visit(add, fact.second);
    }
  }
  return add.value();
}

std::string trace_text(const History& history) {
  std::string text = line_of({.event = {.actor = "host",
                                        .what = "trace",
                                        .facts = {{"format", trace_format},
                                                  {"version", std::string(HOLDFAST_VERSION)},
                                                  {"scenario", history.name},
                                                  {"seed", std::to_string(history.seed)}}}});
  for (const HistoryEvent& entry : history.events) {
    text.append("\n").append(line_of(entry));
  }
  return text + '\n';
}

std::optional<std::string> first_difference(std::string_view trace, std::string_view other) {
  if (trace == other) {
    return std::nullopt;
  }
  const auto at = static_cast<std::size_t>(std::ranges::mismatch(trace, other).in1 - trace.begin());
  return "the histories first differ at event " +
         std::to_string(std::ranges::count(trace.substr(0, at), '\n')) + ":\n  " +
         std::string(line_around(trace, at)) + "\n  " + std::string(line_around(other, at));
}

} // namespace holdfast::faults
