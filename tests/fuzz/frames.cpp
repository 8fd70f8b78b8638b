// Frames and the documents in them. An input is a byte that decides the split, then lines. No
// fuzzer guesses a checksum, so a line that begins with `+` gets its marker and checksum, and one
// that begins with `=` also gets what follows its first tab encoded. An input with neither is a
// document as well.

#include "protocol/base/json_text.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/base64.hpp"
#include "protocol/wire/documents.hpp"
#include "tests/fuzz/inputs.hpp"
#include "tests/fuzz/json_checks.hpp"
#include "tests/fuzz/target.hpp"

#include <libdeflate.h>

namespace holdfast::fuzz {
namespace {

std::string sealed(std::string_view body) {
  const auto checksum = libdeflate_crc32(0, body.data(), body.size());
  return "~hf1 " + to_hex(checksum, 8) + ' ' + std::string(body);
}

std::string wire_bytes(std::string_view lines) {
  std::string bytes;
  while (!lines.empty()) {
    std::string_view line = take_until(lines, '\n');
    if (line.starts_with('=')) {
      std::string body = std::string(take_until(line, '\t').substr(1)) + ' ';
      append_base64(body, line);
      bytes += sealed(body);
    } else {
      bytes += line.starts_with('+') ? sealed(line.substr(1)) : line;
    }
    bytes += lines.empty() ? "" : "\n";
  }
  return bytes;
}

void require_text(std::initializer_list<std::string_view> texts) {
  for (const std::string_view text : texts)
    require(is_utf8(text), "a document's texts are UTF-8");
}

void require_time(Duration time) {
  require(time >= Duration{} && time <= limits::longest_time, "a document's times are bounded");
}

void check_document(Verb verb, std::string_view json) {
  check_json(json);
  if (const auto hello = verb == Verb::hello ? parse_hello(json) : std::nullopt) {
    const auto& [directory, incarnation, machine, checkpoint] = hello->address;
    require_text({directory, incarnation.text, machine, hello->python_version, hello->token});
    require(!incarnation.text.empty(), "a kernel has an incarnation");
    require_time(hello->remaining.value_or(Duration{}));
  }
  if (const auto gone = verb == Verb::gone ? parse_gone(json) : std::nullopt)
    require_text({gone->death.detail});
  if (const auto refusal = verb == Verb::cannot ? parse_refusal(json) : std::nullopt)
    require_text({refusal->reason, refusal->writable_directory.value_or("")});
  if (const auto finished = verb == Verb::finished ? parse_finished(json) : std::nullopt) {
    require_text({finished->error});
    require_time(finished->duration);
    require(finished->death || finished->status != Finished::Status::died, "a death has a cause");
  }
  if (const auto call = verb == Verb::call ? parse_call(json) : std::nullopt) {
    require_text({call->token, call->call.tool});
    if (is_json_object_line(call->call.arguments))
      require_text({call->call.arguments});
  }
  if (const auto display = verb == Verb::display ? parse_display(json) : std::nullopt)
    for (const auto& [type, content] : *display)
      require_text({content});
}

} // namespace

void check(std::string_view input) {
  const std::size_t seed = take_byte(input);
  const std::string lines = expanded(input, 3 * limits::frame_line_bytes);
  if (!lines.starts_with('+') && !lines.starts_with('='))
    check_document(Verb::call, lines);

  const Reading reading = read_frames(wire_bytes(lines), seed);
  std::string written;
  DocumentAssembler assembler;
  for (const Frame& frame : reading.frames) {
    require(frame.payload.size() < limits::frame_line_bytes, "a payload is bounded");
    append_frame(written, frame);
    if (const auto document = assembler.add(frame)) {
      require(document->size() >= frame.total && document->ends_with(frame.payload),
              "a document is whole");
      check_document(frame.verb, *document);
    }
  }
  require(read_frames(written, seed).frames == reading.frames, "a written frame reads the same");
}

std::vector<std::string> seeds() {
  std::vector<std::string> texts{
      "=hello 0 0 0 0\t"
      R"({"dir":"/d","incarnation":"i","machine":"m","pid":7,"python":"3.11","fence":1,)"
      R"("started":1,"token":"t","remaining":2.5,"secrets":["s"]})",
      "=gone 0 0 0 0\t"
      R"({"cause":"oom","detail":"signal 9","started":null})",
      "=cannot 0 0 0 0\t"
      R"({"reason":"no fork","base":"/tmp"})",
      "=finished 1 9 0 0\t"
      R"({"status":"died","error":"\ud800","seconds":1e-3,"death":{"cause":"exit"}})",
      "=display 1 1 0 18\t{\"text/plain\"\n=display 1 2 13 18\t:\"x\"}",
      "+stdout 1 1 0 0 aGk=\nnoise\r\n+end 0 0 0 0 \n~hf1 00000000 end",
      "+stdout 1 1 0 0 aGVs" + repetition(4, 128),
      "noise" + repetition(5, 170) + "~hf1 x" + repetition(1, 200),
      "{\"id\":1,\"token\":\"t\",\"tool\":\"echo\"}\n{\"a\":1}",
      R"( {"a":[true,false,null,-0.5E+2,1e999,"\"\\\/\b\f\n\r\t\u00e9\ud83d\ude42é"],"a":{}} )",
      "[[" + repetition(2, 10) + "]]" + repetition(2, 10)};
  for (std::string& text : texts)
    text.insert(0, "\x02");
  return texts;
}

} // namespace holdfast::fuzz
