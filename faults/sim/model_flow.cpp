#include "faults/sim/model_flow.hpp"

#include "protocol/base/limits.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

// Both are as in the runner.
constexpr std::size_t smallest_piece_bytes = 3 * limits::kib;
constexpr std::size_t header_bytes = 128;

} // namespace

Frame operated_frame(std::uint64_t id, std::string document) {
  const std::size_t total = document.size();
  return {.verb = Verb::operated, .index = id, .total = total, .payload = std::move(document)};
}

void ModelPull::move(const Frame& pull) {
  next_.cell = pull.cell;
  next_.index = pull.index;
  next_.offset = std::max(next_.offset, pull.offset);
  limit_ = pull.total;
  raw_ = pull.payload == "raw" && !files_;
  const std::size_t largest = files_ ? smallest_piece_bytes
                              : raw_ ? limits::raw_frame_bytes
                                     : limits::frame_payload_bytes;
  piece_bytes_ = std::clamp<std::size_t>((std::max(pull.total, pull.offset) - pull.offset) / 4,
                                         smallest_piece_bytes, largest);
}

std::string_view ModelPull::next_piece(const ModelFlow& source) const {
  const std::size_t allowed = std::max(limit_, next_.offset) - next_.offset;
  return source.output_from(next_.offset).substr(0, std::min(piece_bytes_, allowed));
}

bool ModelPull::has_ended(const ModelFlow& source) const {
  return source.outcome && next_.offset >= source.outcome->bytes;
}

bool ModelPull::has_news(const ModelFlow& source) const {
  return !done_ && (!next_piece(source).empty() || has_ended(source));
}

void ModelPull::take(ModelFlow& source, std::string& out, std::size_t room) {
  if (done_) {
    return;
  }
  if (source.taken && source.taken != taken_) {
    append_frame(out, {.verb = Verb::taken, .index = next_.index, .offset = *source.taken});
    taken_ = source.replied = source.taken;
  }
  while (out.size() + header_bytes < room) {
    const std::string_view piece =
        next_piece(source).substr(0, (room - out.size() - header_bytes) / 4 * 3);
    if (piece.empty()) {
      break;
    }
    if (raw_) {
      append_raw_frame(out, next_, piece);
    } else {
      append_frame(out,
                   {Verb::output, next_.cell, next_.index, next_.offset, 0, std::string(piece)});
    }
    next_.offset += piece.size();
  }
  if (has_ended(source)) {
    append_frame(out, operated_frame(next_.index, source.outcome->document));
    done_ = true;
    source.on_delivered();
  }
}

} // namespace holdfast::faults
