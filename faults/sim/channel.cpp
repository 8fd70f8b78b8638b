#include "faults/sim/model_link.hpp"

#include "protocol/backends/command_line.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/frame.hpp"

namespace holdfast::faults {

namespace {

using namespace std::chrono_literals;

// Whether the input starts a throwaway process, which is the only command that is not safe to
// repeat.
bool starts_throwaway(std::string_view input) {
  std::vector<Frame> frames;
  FrameReader().read(input.substr(0, input.find('\n') + 1), frames);
  return frames.empty() || frames[0].payload.starts_with(R"({"mode":"once")");
}

void cut_middle(std::string& bytes, Prng& prng) {
  std::size_t from = prng.below(bytes.size());
  std::size_t to = from + prng.below(bytes.size() - from);
  if (!prng.one_in(3)) {
    // Whole lines leave no damaged frame behind, only a hole.
    from = bytes.rfind('\n', from) + 1;
    to = std::max(from, std::min(bytes.find('\n', to), bytes.size() - 1) + 1);
  }
  bytes.replace(from, to - from, "\n[output truncated]\n");
}

// A caller's `execute` keeps the start of a long output, or both of its ends.
void cap(std::string& output, std::size_t most, Prng& prng) {
  if (output.size() > most) {
    output.replace(prng.one_in(2) ? most : most / 2, output.size() - most,
                   "\n[output truncated]\n");
  }
}

} // namespace

std::optional<std::uint64_t> Channel::Lane::first_ticket() const {
  return queued.empty() ? std::nullopt : std::optional(queued.front().ticket);
}

Duration Channel::Lane::send_first(std::optional<std::size_t> rate) {
  const Duration takes = rate ? Duration(Duration{1s} * queued.front().size / *rate) : Duration{};
  channel.send(*this, std::move(queued.front()), takes);
  queued.pop_front();
  return takes;
}

void Channel::Lane::reset(bool has_ended) {
  in_flight.clear();
  queued.clear();
  ended = has_ended;
}

Channel::Channel(ModelLink& link, HostLife host, Command command, ProcessListener listener,
                 std::size_t connection)
    : link_(link), simulation_(link.simulation_), target_(std::move(command.target)),
      wire_(command.wire), engine_(std::move(command.engine)), use_(command.machine),
      listener_(std::move(listener)), connection_(connection), host_(host),
      number_(simulation_.truth.links.size()), host_listens_(listener_.on_exit != nullptr) {
  if (target_.backend.kind == BackendKind::client &&
      command.program.size() + command.input.size() > limits::client_input_bytes) {
    simulation_.run_listener->on_breakdown("a client command is over its size limit");
  }
  simulation_.truth.links.push_back({target_, host, simulation_.now()});
  const Duration delay = link.connect_time_ / 2 + simulation_.prng.up_to(link.connect_time_ / 2);
  if (link.bottleneck_.is_narrow()) {
    // The runner's program is never run here. Its bytes only take time on the link.
    up_.in_flight.push_back({simulation_.now() + delay});
    enqueue(up_, command.input, wire_ == Wire::files, command.program.size());
  } else {
    up_.in_flight.push_back(
        {simulation_.now() + delay, std::move(command.input), wire_ == Wire::files});
  }
  up_.ended = wire_ == Wire::files;
  down_.ended = !host_listens_;
  simulation_.scheduler.after(delay, [this] { pump(); });
  engine_unheard_ = target_.backend.kind == BackendKind::docker &&
                    link_.windows_.stalled.holds(simulation_.now()) &&
                    !link_.windows_.refusing.holds(simulation_.now());
  if (!engine_unheard_) {
    is_refused();
  }
}

void Channel::post(Lane& lane, std::string bytes, bool last, std::size_t unseen) {
  if (lane.ended) {
    return;
  }
  lane.ended = last;
  // After a cut only the exit is left. It comes from the local process, so a slow link does not
  // delay it.
  if (!was_cut_ && (link_.bottleneck_.is_narrow() || !lane.queued.empty())) {
    enqueue(lane, bytes, last, unseen);
  } else {
    send(lane, {.bytes = std::move(bytes), .last = last}, {});
  }
}

void Channel::enqueue(Lane& lane, std::string_view bytes, bool last, std::size_t unseen) {
  Bottleneck& bottleneck = link_.bottleneck_;
  const std::size_t packet = bottleneck.packet_bytes();
  const bool all_at_once = unseen > 0 && &lane == &down_;
  for (; unseen > 0; unseen -= std::min(unseen, packet)) {
    lane.queued.push_back({.size = std::min(unseen, packet), .ticket = bottleneck.enqueue(lane)});
  }
  do {
    const std::string_view piece = all_at_once ? bytes : bytes.substr(0, packet);
    bytes.remove_prefix(piece.size());
    lane.queued.push_back({.bytes = std::string(piece),
                           .last = last && bytes.empty(),
                           .size = all_at_once ? 0 : piece.size(),
                           .ticket = bottleneck.enqueue(lane)});
  } while (!bytes.empty());
}

void Channel::send(Lane& lane, Packet packet, Duration delay) {
  Duration due =
      simulation_.now() + delay + link_.latency_ / 2 + simulation_.prng.up_to(link_.latency_ / 2);
  packet.due = due = lane.in_flight.empty() ? due : std::max(due, lane.in_flight.back().due);
  lane.in_flight.push_back(std::move(packet));
  simulation_.scheduler.after(due - simulation_.now(), [this] { pump(); });
}

void Channel::hang_up() {
  host_listens_ = false;
  seen().closed = seen().closed.value_or(simulation_.now());
  down_.reset(true);
  up_.ended &= std::exchange(up_.queued, {}).empty();
  // Input that the transport's local process had not yet sent may be lost when that process ends.
  if (!was_cut_ && simulation_.prng.one_in(2)) {
    up_.ended = up_.in_flight.empty() && up_.ended;
    up_.in_flight.clear();
  }
  if (far_end_ != nullptr || !up_.in_flight.empty()) {
    post(up_, {}, true);
  }
}

void Channel::print(std::string bytes) {
  const Duration now = simulation_.now();
  if (down_.ended || muted_ || bytes.empty()) {
    return;
  }
  if (link_.windows_.lose_reply.use_up(now)) {
    muted_ = awaits_cut_ = true;
    simulation_.scheduler.after(simulation_.prng.up_to(300ms), [this] { cut(link_.drop_exit()); });
    return;
  }
  if (link_.windows_.noisy.holds(now)) {
    bytes.insert(0, simulation_.prng.pick({"hi", "Warning: locale not set\r\n", "~hf", "\n\n"}));
  }
  if (link_.windows_.truncate.use_up(now)) {
    // A caller's `execute` may keep both ends of a long output. A stream can only end early.
    const bool middle = wire_ == Wire::files && !simulation_.prng.one_in(4);
    if (middle) {
      cut_middle(bytes, simulation_.prng);
    } else {
      bytes.resize(simulation_.prng.below(bytes.size()));
    }
    muted_ = !middle;
  }
  post_output(std::move(bytes));
  if (muted_ && wire_ == Wire::stream) {
    exit(link_.drop_exit());
  }
}

void Channel::post_output(std::string bytes) {
  if (target_.backend.kind == BackendKind::client) {
    gathered_ += bytes;
    return;
  }
  for (int cuts = 0; cuts < 4 && bytes.size() > 1 && link_.windows_.split.holds(simulation_.now());
       ++cuts) {
    const std::size_t length = 1 + simulation_.prng.below(bytes.size() - 1);
    post(down_, bytes.substr(0, length), false);
    bytes.erase(0, length);
  }
  post(down_, std::move(bytes), false);
}

void Channel::exit(CommandExit exit) {
  if (!down_.ended && (was_cut_ || !awaits_cut_)) {
    exit_ = std::move(exit);
    if (link_.windows_.capped.holds(simulation_.now())) {
      cap(gathered_, link_.output_cap_, simulation_.prng);
    }
    const std::size_t size = gathered_.size();
    post(down_, std::move(gathered_), true, size);
  }
}

void Channel::cut(CommandExit exit) {
  if (std::exchange(was_cut_, true)) {
    return;
  }
  up_.ended &= std::exchange(up_.queued, {}).empty();
  while (!up_.in_flight.empty() && simulation_.prng.one_in(2)) {
    up_.in_flight.pop_back();
    up_.ended = false;
  }
  // After a silent drop, the far side may never learn that the link has gone.
  if ((far_end_ != nullptr || !up_.in_flight.empty()) && !simulation_.prng.one_in(4)) {
    post(up_, {}, true);
  }
  up_.ended = true;
  down_.reset(!host_listens_);
  gathered_.clear();
  this->exit(std::move(exit));
}

void Channel::pump() {
  const auto due = [this](const Lane& lane) {
    return !lane.in_flight.empty() && lane.in_flight.front().due <= simulation_.now();
  };
  const auto take = [](Lane& lane) {
    Packet packet = std::move(lane.in_flight.front());
    lane.in_flight.pop_front();
    return packet;
  };
  if (engine_unheard_ && !link_.windows_.stalled.holds(simulation_.now())) {
    engine_unheard_ = false;
    is_refused();
  }
  while (due(up_) && !link_.blocks(connection_) && !arrive_late()) {
    deliver_up(take(up_));
  }
  while (due(down_) && !simulation_.scheduler.is_held(host_) &&
         (was_cut_ || !link_.blocks(connection_))) {
    deliver_down(take(down_));
  }
}

// Injects `late_request` and `repeated_request`: the request arrives after the host has seen a drop
// or a whole answer. Returns whether it was put off.
bool Channel::arrive_late() {
  const Duration now = simulation_.now();
  Packet& next = up_.in_flight.front();
  if (was_cut_ || next.bytes.empty()) {
    return false;
  }
  const Duration delay = link_.request_delay_;
  const bool whole = wire_ == Wire::files && next.last && far_end_ == nullptr;
  if (whole && link_.windows_.repeat_request.use_up(now) && !starts_throwaway(next.bytes)) {
    Command copy{
        .target = target_, .wire = wire_, .input = next.bytes, .engine = engine_, .machine = use_};
    simulation_.scheduler.after(simulation_.prng.up_to(delay),
                                [this, copy] { link_.open({}, copy, {}, ++link_.connections_); });
  }
  if (!link_.windows_.delay_request.use_up(now)) {
    return false;
  }
  std::list<Packet> late = std::exchange(up_.in_flight, {});
  late.splice(late.end(), up_.queued);
  up_.ended = true;
  cut(link_.drop_exit());
  up_.in_flight = std::move(late);
  up_.in_flight.front().due = now + delay;
  simulation_.scheduler.after(delay, [this] { pump(); });
  return true;
}

bool Channel::is_refused() {
  const auto refusal = link_.refusal(connection_);
  if (refusal) {
    // A connection that was never made can't be shared.
    std::erase_if(link_.shared_connections_,
                  [this](const auto& shared) { return shared.second == connection_; });
    up_.reset(true);
    cut(*refusal);
  }
  return refusal.has_value();
}

bool Channel::is_answered_by_script() {
  const auto verdict = link_.script_(*this);
  if (verdict) {
    up_.reset(true);
    if (link_.windows_.lose_reply.use_up(simulation_.now())) {
      cut(link_.drop_exit());
    } else {
      exit(*verdict);
    }
  }
  return verdict.has_value();
}

bool Channel::connect() {
  if (is_refused() || is_answered_by_script()) {
    return false;
  }
  if (link_.windows_.exits_zero.holds(simulation_.now())) {
    // The shell has started, and the connection goes before Python has its program.
    up_.reset(true);
    post_output(std::string(reached_marker) + '\n');
    exit();
    return false;
  }
  if (target_.backend.kind == BackendKind::ssh) {
    link_.established_.insert(connection_);
  }
  far_end_ = &link_.accept_(*this);
  if (!down_.ended) {
    post_output(std::string(reached_marker) + '\n');
  }
  return true;
}

void Channel::deliver_up(Packet packet) {
  if (far_end_ == nullptr && (packet.bytes.empty() || !connect())) {
    return;
  }
  far_end_->receive(packet.bytes);
  if (packet.last) {
    far_end_->end_input();
  }
}

void Channel::note_arrival(std::string_view bytes) {
  std::vector<Duration>& heard = seen().heard;
  const std::size_t frame = frame_begun_ ? 0 : bytes.find("~hf1 ");
  frame_begun_ = frame != std::string_view::npos;
  if (!heard.empty() || bytes.find('\n', frame) != std::string_view::npos) {
    heard.push_back(simulation_.now());
  }
}

void Channel::deliver_down(Packet packet) {
  if (!packet.bytes.empty()) {
    note_arrival(packet.bytes);
    listener_.on_stdout(std::move(packet.bytes));
  }
  if (packet.last) {
    seen().closed = simulation_.now();
    listener_.on_exit(std::move(exit_));
  }
}

} // namespace holdfast::faults
