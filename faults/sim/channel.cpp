#include "faults/sim/model_link.hpp"

#include "protocol/model/limits.hpp"
#include "protocol/transport/command_line.hpp"
#include "protocol/wire/frame.hpp"

namespace holdfast::faults {

namespace {

using namespace std::chrono_literals;

// The one command that the contract does not call safe to repeat.
bool starts_throwaway(std::string_view input) {
  std::vector<Frame> frames;
  FrameReader().read(input.substr(0, input.find('\n') + 1), frames);
  return frames.empty() || frames[0].payload.starts_with(R"({"mode":"once")");
}

void cut_middle(std::string& bytes, Dice& dice) {
  std::size_t from = dice.below(bytes.size());
  std::size_t to = from + dice.below(bytes.size() - from);
  if (!dice.one_in(3)) {
    // Whole lines leave no damaged frame behind, only a hole.
    from = bytes.rfind('\n', from) + 1;
    to = std::max(from, std::min(bytes.find('\n', to), bytes.size() - 1) + 1);
  }
  bytes.replace(from, to - from, "\n[output truncated]\n");
}

} // namespace

Channel::Channel(ModelLink& link, Command command, ProcessListener listener, std::size_t connection)
    : link_(link), universe_(link.universe_), target_(std::move(command.target)),
      wire_(command.wire), listener_(std::move(listener)), connection_(connection),
      host_listens_(listener_.on_exit != nullptr) {
  if (target_.backend.kind == BackendKind::client &&
      command.program.size() + command.input.size() > limits::client_input_bytes) {
    universe_.audience->on_breakdown("a client command is over its size limit");
  }
  // Python is not run, so its program does not travel.
  const Duration delay = link.connect_time_ / 2 + universe_.dice.up_to(link.connect_time_ / 2);
  up_.parcels.push_back({universe_.now() + delay, std::move(command.input), wire_ == Wire::files});
  up_.ended = wire_ == Wire::files;
  down_.ended = !host_listens_;
  universe_.scheduler.after(delay, [this] { pump(); });
  engine_unheard_ = target_.backend.kind == BackendKind::docker &&
                    link_.spells_.stalled.holds(universe_.now()) &&
                    !link_.spells_.refusing.holds(universe_.now());
  if (!engine_unheard_) {
    is_refused();
  }
}

void Channel::post(Lane& lane, std::string bytes, bool last) {
  if (lane.ended) {
    return;
  }
  lane.ended = last;
  Duration due = universe_.now() + link_.latency_ / 2 + universe_.dice.up_to(link_.latency_ / 2);
  due = lane.parcels.empty() ? due : std::max(due, lane.parcels.back().due);
  lane.parcels.push_back({due, std::move(bytes), last});
  universe_.scheduler.after(due - universe_.now(), [this] { pump(); });
}

void Channel::hang_up() {
  host_listens_ = false;
  down_ = {.ended = true};
  // What the transport's local process had not passed on ends with it.
  if (!was_cut_ && universe_.dice.one_in(2)) {
    up_.ended = up_.parcels.empty() && up_.ended;
    up_.parcels.clear();
  }
  if (far_end_ != nullptr || !up_.parcels.empty()) {
    post(up_, {}, true);
  }
}

void Channel::print(std::string bytes) {
  const Duration now = universe_.now();
  if (down_.ended || muted_ || bytes.empty()) {
    return;
  }
  if (link_.spells_.lose_reply.use_up(now)) {
    muted_ = awaits_cut_ = true;
    universe_.scheduler.after(universe_.dice.up_to(300ms), [this] { cut(link_.drop_exit()); });
    return;
  }
  if (link_.spells_.noisy.holds(now)) {
    bytes.insert(0, universe_.dice.pick({"hi", "Warning: locale not set\r\n", "~hf", "\n\n"}));
  }
  if (link_.spells_.truncate.use_up(now)) {
    // A caller's `execute` may keep both ends of a long output. A stream can only end early.
    const bool middle = wire_ == Wire::files && !universe_.dice.one_in(4);
    if (middle) {
      cut_middle(bytes, universe_.dice);
    } else {
      bytes.resize(universe_.dice.below(bytes.size()));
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
  for (int cuts = 0; cuts < 4 && bytes.size() > 1 && link_.spells_.split.holds(universe_.now());
       ++cuts) {
    const std::size_t length = 1 + universe_.dice.below(bytes.size() - 1);
    post(down_, bytes.substr(0, length), false);
    bytes.erase(0, length);
  }
  post(down_, std::move(bytes), false);
}

void Channel::exit(CommandExit exit) {
  if (!down_.ended && (was_cut_ || !awaits_cut_)) {
    exit_ = std::move(exit);
    post(down_, std::move(gathered_), true);
  }
}

void Channel::cut(CommandExit exit) {
  if (std::exchange(was_cut_, true)) {
    return;
  }
  while (!up_.parcels.empty() && universe_.dice.one_in(2)) {
    up_.parcels.pop_back();
  }
  // After a silent drop, the far side may never learn that the link has gone.
  if ((far_end_ != nullptr || !up_.parcels.empty()) && !universe_.dice.one_in(4)) {
    post(up_, {}, true);
  }
  up_.ended = true;
  down_ = {.ended = !host_listens_};
  gathered_.clear();
  this->exit(std::move(exit));
}

void Channel::pump() {
  const auto due = [this](const Lane& lane) {
    return !lane.parcels.empty() && lane.parcels.front().due <= universe_.now();
  };
  const auto take = [](Lane& lane) {
    Parcel parcel = std::move(lane.parcels.front());
    lane.parcels.pop_front();
    return parcel;
  };
  if (engine_unheard_ && !link_.spells_.stalled.holds(universe_.now())) {
    engine_unheard_ = false;
    is_refused();
  }
  while (due(up_) && !link_.blocks(connection_) && !arrive_late()) {
    deliver_up(take(up_));
  }
  while (due(down_) && (was_cut_ || !link_.blocks(connection_))) {
    deliver_down(take(down_));
  }
}

// The host sees a drop, or a whole answer, and its request is still on the way.
bool Channel::arrive_late() {
  const Duration now = universe_.now();
  Parcel& next = up_.parcels.front();
  if (was_cut_ || next.bytes.empty()) {
    return false;
  }
  const Duration delay = link_.request_delay_;
  if (wire_ == Wire::files && link_.spells_.repeat_request.use_up(now) &&
      !starts_throwaway(next.bytes)) {
    Command copy{.target = target_, .wire = wire_, .input = next.bytes};
    universe_.scheduler.after(universe_.dice.up_to(delay),
                              [this, copy] { link_.open(copy, {}, ++link_.connections_); });
  }
  if (!link_.spells_.delay_request.use_up(now)) {
    return false;
  }
  std::list<Parcel> late = std::exchange(up_.parcels, {});
  up_.ended = true;
  cut(link_.drop_exit());
  up_.parcels = std::move(late);
  up_.parcels.front().due = now + delay;
  universe_.scheduler.after(delay, [this] { pump(); });
  return true;
}

bool Channel::is_refused() {
  const auto refusal = link_.refusal(connection_);
  if (refusal) {
    // A connection that was never made can't be shared.
    std::erase_if(link_.shared_connections_,
                  [this](const auto& shared) { return shared.second == connection_; });
    up_ = {.ended = true};
    cut(*refusal);
  }
  return refusal.has_value();
}

bool Channel::connect() {
  if (is_refused()) {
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

void Channel::deliver_up(Parcel parcel) {
  if (far_end_ == nullptr && (parcel.bytes.empty() || !connect())) {
    return;
  }
  far_end_->receive(parcel.bytes);
  if (parcel.last) {
    far_end_->end_input();
  }
}

void Channel::deliver_down(Parcel parcel) {
  if (!parcel.bytes.empty()) {
    listener_.on_stdout(std::move(parcel.bytes));
  }
  if (parcel.last) {
    listener_.on_exit(std::move(exit_));
  }
}

} // namespace holdfast::faults
