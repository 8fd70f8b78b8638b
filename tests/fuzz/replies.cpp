// What a command of the `files` wire prints, on its way to a result. An input is five bytes of
// options, then parts: the command's stderr, and in turn noise and an event. The events become true
// frames, so the target knows what has to come out.

#include "actors/session/transcript.hpp"
#include "protocol/backends/failure.hpp"
#include "protocol/base/limits.hpp"
#include "tests/fuzz/inputs.hpp"
#include "tests/fuzz/json_checks.hpp"
#include "tests/fuzz/target.hpp"

#include <algorithm>
#include <array>

namespace holdfast::fuzz {
namespace {

constexpr char separator = '|';
constexpr std::size_t inline_limit = 100;
constexpr std::array verbs{Verb::out,        Verb::err,     Verb::value,
                           Verb::background, Verb::display, Verb::started};

/// What transports do to a reply.
enum Mishap : std::size_t { crlf = 1, trimmed = 2, cut_short = 4, never_launched = 8 };

struct Reply {
  std::string bytes;
  std::vector<Frame> sent;
  /// Where each frame ends, without the white space that a transport may trim.
  std::vector<std::size_t> ends;
  /// Where the noise first looks like a frame. Nothing later can be counted on.
  std::size_t false_start = std::string::npos;

  void add(std::string_view noise, Frame frame, std::size_t mishaps) {
    if (noise.find("~hf1 ") != std::string_view::npos)
      false_start = std::min(false_start, bytes.size());
    append_frame(bytes += noise, frame);
    ends.push_back(bytes.find_last_not_of(" \n") + 1);
    sent.push_back(std::move(frame));
    if ((mishaps & trimmed) != 0)
      bytes.erase(ends.back(), bytes.size() - 1 - ends.back());
    if ((mishaps & crlf) != 0)
      bytes.insert(bytes.size() - 1, "\r");
  }
};

/// An event is a byte for its verb, one for its offset, and its payload.
Reply reply_of(std::string_view parts, std::size_t mishaps) {
  Reply reply;
  for (std::uint64_t index = 0; !parts.empty(); ++index) {
    const std::string_view noise = take_until(parts, separator);
    std::string_view event = take_until(parts, separator);
    const Verb verb = verbs.at(take_byte(event) % verbs.size());
    const std::size_t place = take_byte(event);
    const std::uint64_t offset = place < 200 ? place : std::uint64_t{1} << (place - 193);
    const std::string payload(event.substr(0, limits::frame_payload_bytes));
    reply.add(noise, {verb, {1}, index, offset, 0, payload}, mishaps);
  }
  return reply;
}

void check_frames(const Reply& reply, const Reading& reading) {
  const std::size_t intact = std::min(reply.bytes.size(), reply.false_start);
  const auto due = std::ranges::upper_bound(reply.ends, intact) - reply.ends.begin();
  require(std::ssize(reading.frames) >= due &&
              std::equal(reply.sent.begin(), reply.sent.begin() + due, reading.frames.begin()),
          "each whole frame arrives, whatever the noise");
  require(std::ssize(reading.frames) == due || reply.false_start < reply.bytes.size(),
          "no part of a frame passes for one");
}

void check_result(const std::vector<Frame>& events) {
  static const Secrets secrets({"open sesame"});
  const Transcript::Listener listener = [](OutputStream /*stream*/, std::string_view chunk) {
    require_clean(chunk);
  };
  Transcript transcript(secrets);
  for (const Frame& event : events)
    transcript.add(event, listener);
  transcript.finish(listener);
  Result result;
  transcript.fill(result, inline_limit);
  for (const std::string& text :
       {result.output, result.value.value_or(""), result.background_output}) {
    require_clean(text);
    require(text.size() < 3 * inline_limit + limits::kib, "a result's texts are bounded");
  }
  require(result.stdout_bytes_omitted <= result.stdout_bytes_total, "the counts add up");
  const std::string json = to_json(result);
  require(is_json(json), "a result is JSON");
  require((json + transcript.whole_output()).find("open sesame") == std::string::npos,
          "no passed value is left");
}

void check_failure(std::size_t which, const CommandExit& exit, const Reading& reading) {
  static const std::array backends{parse_backend("local"),      parse_backend("ssh://box"),
                                   parse_backend("docker://c"), parse_backend("modal://sb-1"),
                                   parse_backend("cmd:env"),    parse_backend("client")};
  const BackendAddress& backend = backends.at(which % backends.size());
  const bool spoke = !reading.frames.empty() || reading.damaged;
  const auto failure = classify_failure(backend, "python3", exit, reading.noise, spoke);
  require(!failure.message.empty() && failure.message.find('\n') == std::string::npos,
          "a failure is explained in one line");
  require(!failure.never_connected ||
              (backend.kind != BackendKind::client && !(spoke && exit.launched)),
          "a command that may have run is never said not to have");
}

std::string seed(char backend, char exit_code, std::size_t mishaps, std::string_view parts) {
  return std::string{'\2', backend, exit_code, static_cast<char>(mishaps), '\5'}.append(parts);
}

} // namespace

void check(std::string_view input) {
  const std::size_t split = take_byte(input);
  const std::size_t backend = take_byte(input);
  const auto exit_code = static_cast<int>(take_byte(input));
  const std::size_t mishaps = take_byte(input);
  const std::size_t lost = take_byte(input);
  const std::string text = expanded(input, 3 * limits::frame_line_bytes);
  std::string_view parts = text;
  const CommandExit exit{exit_code, (mishaps & never_launched) == 0,
                         std::string(take_until(parts, separator))};

  Reply reply = reply_of(parts, mishaps);
  if ((mishaps & cut_short) != 0)
    reply.bytes.resize(reply.bytes.size() - std::min(reply.bytes.size(), lost));
  const Reading reading = read_frames(reply.bytes, split);
  check_frames(reply, reading);
  check_result(reading.frames);
  check_failure(backend, exit, reading);
}

std::vector<std::string> seeds() {
  using namespace std::string_literals;
  const std::string cell =
      "|Welcome!\nhf1-reached\n|\5\1||\0\0open se|~hf|\0\7same\n|\r\n|\1\0oops|"
      "|\2\0'x'||\3\xFFlate||\4\0{\"image/png\":\"aGk=\",\"text/plain\":\"x\"}"s;
  return {seed(5, 0, 0, cell),
          seed(5, 0, crlf | trimmed, cell + "||"),
          seed(2, '\x89', cut_short, cell),
          seed(5, 0, 0, "|." + repetition(1, 255) + repetition(2, 200) + "|\0\0after noise"s),
          seed(5, 0, 0, "|a stray ~hf1 marker\n|\0\0lost"s),
          seed(1, '\xFF', 0, "me@box: Permission denied (publickey).\r\n"),
          seed(2, 1, 0, "Error: No such container: c\n"),
          seed(3, 1, 0, "the sandbox has finished: timeout\n"),
          seed(0, 1, 0, "Fatal Python error: init\n\nCurrent thread\n"),
          seed(0, 127, never_launched, "python3: not found")};
}

} // namespace holdfast::fuzz
