#include "faults/sim/model_connection.hpp"

#include "faults/sim/model_machine.hpp"
#include "protocol/base/json_fields.hpp"
#include "protocol/base/json_tree.hpp"

namespace holdfast::faults {
namespace {

using Mode = Opening::Mode;

/// A new kernel exists before it answers, so a fault can strike in between.
constexpr Duration first_answer_delay = std::chrono::milliseconds{1};
/// As in the runner: a command that is kept from answering says `pong` this often. On the `files`
/// wire, one that waits for a kernel to end returns after this long.
constexpr Duration heartbeat = std::chrono::milliseconds{250};
constexpr Duration files_disposal_time = std::chrono::milliseconds{1500};
/// As in the runner: a `files` reply that would only say `taken` waits this long for more.
constexpr Duration taken_linger = std::chrono::milliseconds{50};

KernelAddress read_address(const JsonFields& json) {
  KernelAddress address{
      json.text("dir"), {json.text("incarnation")}, json.optional_text("machine").value_or("")};
  if (json.has("checkpoint")) {
    address.checkpoint = {.id = json.tree().at("checkpoint").at("id")};
  }
  return address;
}

Opening read_opening(std::string_view document) {
  const JsonFields json(document);
  const std::string mode = json.text("mode");
  Opening opening{.mode = mode == "attach"  ? Mode::attach
                          : mode == "spawn" ? Mode::spawn
                          : mode == "once"  ? Mode::once
                                            : Mode::dispose,
                  .wire = json.text("wire") == "files" ? Wire::files : Wire::stream,
                  .wait = json.seconds("wait").value_or(Duration{}),
                  .linger = json.seconds("linger").value_or(Duration{})};
  for (const JsonFields& kernel : json.objects("dispose")) {
    opening.dispose.push_back(read_address(kernel));
  }
  if (opening.mode == Mode::attach) {
    opening.kernel = read_address(json);
    opening.aside = json.has("aside") && json.flag("aside");
  } else if (opening.mode == Mode::dispose) {
    opening.keep_output = json.flag("keep");
  } else {
    opening.spawn_options = {.id = json.text("id"),
                             .cwd = json.optional_text("cwd"),
                             .remote_dir = json.optional_text("remote_dir"),
                             .claim = json.seconds("claim").value()};
  }
  if (json.has("follow")) {
    const nlohmann::json& follow = json.tree().at("follow");
    opening.follow = {{follow.at(0).get<std::uint64_t>()}, follow.at(1).get<std::uint64_t>()};
  }
  return opening;
}

} // namespace

void ModelConnection::receive(std::string_view bytes) {
  if (channel_.wire() == Wire::files) {
    gather(bytes);
  } else {
    read(bytes);
  }
}

void ModelConnection::lose_machine(std::size_t made) {
  if (made_ != made || std::exchange(over_, true)) {
    return;
  }
  if (kernel_ != nullptr) {
    kernel_->detach(*this);
  }
  channel_.cut(machine_.link().drop_exit());
}

void ModelConnection::gather(std::string_view bytes) {
  const Duration now = machine_.simulation().now();
  input_ += bytes;
  if (next_pong_ && now >= *next_pong_) {
    note({.verb = Verb::pong, .offset = input_.size()});
    channel_.print(std::exchange(output_, {}));
    next_pong_.reset();
  }
  if (!next_pong_ && input_.find('\n') != std::string::npos) {
    next_pong_ = now + heartbeat;
  }
}

void ModelConnection::take(Frame frame) {
  if (kernel_ == nullptr) {
    throw std::logic_error("a host went on talking to a kernel with another incarnation");
  }
  kernel_->take(*this, std::move(frame));
}

void ModelConnection::read(std::string_view bytes) {
  std::vector<Frame> frames;
  reader_.read(bytes, frames);
  const bool was_disposing = disposed_.has_value();
  for (Frame& frame : frames) {
    if (over_) {
      return;
    }
    if (disposed_) {
      waiting_.push_back(std::move(frame));
    } else if (frame.verb != Verb::open) {
      take(std::move(frame));
    } else if (const auto document = assembler_.add(std::move(frame))) {
      open(*document);
    }
  }
  // Reply only after the loop, so that the frames which came with `open` have been acted on.
  if (disposed_ && !was_disposing) {
    dispose_next();
  } else {
    pump();
  }
}

void ModelConnection::end_input() {
  if (!input_.empty()) {
    read(std::exchange(input_, {}));
  }
  input_ended_ = true;
  if (opening_.wire == Wire::stream && !over_ && !disposed_) {
    ModelKernel* const throwaway = opening_.mode == Mode::once ? kernel_ : nullptr;
    close();
    if (throwaway != nullptr) {
      throwaway->leave("closed");
    }
  }
}

void ModelConnection::open(std::string_view document) {
  opening_ = read_opening(document);
  follow_ = opening_.follow.value_or(LogPosition{});
  disposed_ = 0;
}

void ModelConnection::dispose_next() {
  const bool keep = opening_.mode != Mode::dispose || opening_.keep_output;
  if (over_ || !disposed_) {
    return;
  }
  for (; *disposed_ < opening_.dispose.size(); ++*disposed_) {
    ModelKernel* kernel = machine_.kernel_at(opening_.dispose[*disposed_]);
    if (kernel != nullptr && kernel->alive()) {
      await_disposal(*disposed_, machine_.simulation().now());
      kernel->dispose(*this, keep);
      return;
    }
    if (const auto& checkpoint = opening_.dispose[*disposed_].checkpoint;
        checkpoint && opening_.mode != Mode::once) {
      machine_.checkpoints().remove(checkpoint->id);
    }
    if (kernel != nullptr && keep && !kernel->saved_output().empty()) {
      unread_.push_back(kernel);
    } else if (kernel != nullptr) {
      machine_.remove_directory(kernel->address());
    }
  }
  disposed_.reset();
  serve();
  for (Frame& frame : std::exchange(waiting_, {})) {
    if (!over_) {
      take(std::move(frame));
    }
  }
  pump();
  if (input_ended_) {
    end_input();
  }
}

void ModelConnection::await_disposal(std::size_t place, Duration since) {
  machine_.later(heartbeat, [this, place, since] {
    if (over_ || disposed_ != place) {
      return;
    }
    note({Verb::pong});
    if (opening_.wire == Wire::files && opening_.mode != Mode::once &&
        machine_.simulation().now() >= since + files_disposal_time) {
      close();
    } else {
      channel_.print(std::exchange(output_, {}));
      await_disposal(place, since);
    }
  });
}

void ModelConnection::serve() {
  if (opening_.mode == Mode::dispose) {
    note({.verb = Verb::disposed, .index = unread_.size()});
    close();
  } else if (opening_.mode == Mode::attach) {
    ModelKernel* kernel = machine_.kernel_at(opening_.kernel);
    if (kernel == nullptr || !kernel->alive()) {
      report_dead(kernel);
    } else if (machine_.misbehaves(Fault::Kind::wrong_incarnation, channel_.target().owner)) {
      greet_as_another(*kernel);
    } else {
      attach(*kernel);
    }
  } else if (opening_.spawn_options.cwd == missing_directory) {
    answer(Verb::failed, R"({"reason":"no such working directory"})");
  } else if (opening_.mode == Mode::spawn) {
    spawn();
  } else {
    attach(start_kernel(true));
  }
}

void ModelConnection::greet_as_another(const ModelKernel& kernel) {
  machine_.simulation().run_listener->on_machine_event("greeted_by_another", channel_.target(), {},
                                                       {});
  note_document(Verb::hello, kernel.hello_document({"another"}));
  if (opening_.wire == Wire::files) {
    close();
  } else {
    channel_.print(std::exchange(output_, {}));
  }
}

ModelKernel& ModelConnection::start_kernel(bool throwaway) {
  ModelKernel& kernel =
      machine_.start_kernel(channel_.target(), opening_.spawn_options, throwaway, made_);
  for (const ModelKernel* dead : unread_) {
    // Another command may have taken it while this one waited for a later kernel to end.
    if (machine_.kernel_at(dead->address()) != nullptr) {
      machine_.simulation().run_listener->on_machine_event("last_output_taken_over",
                                                           channel_.target(), {}, {});
      kernel.print_in_background(dead->saved_output());
      machine_.remove_directory(dead->address());
    }
  }
  return kernel;
}

void ModelConnection::spawn() {
  if (ModelKernel* first =
          machine_.kernel_in(ModelMachine::directory_for(opening_.spawn_options))) {
    machine_.simulation().run_listener->on_machine_event("spawn_repeated", channel_.target(), {},
                                                         {});
    if (first->alive()) {
      attach(*first);
    } else {
      report_dead(first);
    }
  } else if (!machine_.writable() || !machine_.can_fork()) {
    answer(Verb::cannot, machine_.writable() ? R"({"reason":"cannot fork","base":"/tmp"})"
                                             : R"({"reason":"nowhere to write","base":null})");
  } else {
    silent_until_ = machine_.simulation().now() + first_answer_delay;
    child_ = &start_kernel(false);
    attach(*child_);
    pump_after(first_answer_delay);
  }
}

void ModelConnection::attach(ModelKernel& kernel) {
  kernel_ = &kernel;
  kernel.attach(*this);
  if (opening_.wire == Wire::files && opening_.mode != Mode::once) {
    if (ModelCell* cell = kernel.latest_cell(); cell != nullptr && cell->number() == follow_.cell) {
      cell->note_asked_from(follow_.index);
    }
    reply_at_ = machine_.simulation().now() + opening_.wait;
    pump_after(opening_.wait);
  }
}

void ModelConnection::report_dead(ModelKernel* kernel) {
  if (kernel == nullptr) {
    const bool restarted =
        !opening_.kernel.machine.empty() && opening_.kernel.machine != machine_.identity(made_);
    note_document(Verb::secrets, R"({"secrets":[],"token":""})");
    // Holdfast restarts no machine that it made, so a sibling has made this one since.
    const char* cause = made_ ? "removed" : "restart";
    answer(Verb::gone, death_json(restarted ? cause : "unknown"));
    return;
  }
  if (behind(*kernel)) {
    machine_.simulation().run_listener->on_machine_event("log_read_from_disk", channel_.target(),
                                                         {}, {});
  }
  const ModelCell* latest = kernel->latest_cell();
  note_document(Verb::secrets,
                json_text({{"secrets", Json::array({far_secret})},
                           {"token", latest != nullptr ? latest->order().token : ""}}));
  take_events(*kernel, behind(*kernel) ? kernel->room_in_saved_log(follow_.index) : 0);
  if (behind(*kernel)) {
    close();
  } else {
    answer(Verb::gone, kernel->gone_document(false));
  }
}

void ModelConnection::note(const Frame& frame) {
  append_frame(output_, frame);
  if (frame.verb == Verb::refused || frame.verb == Verb::operated) {
    reply_at_ = {};
  }
}

void ModelConnection::note_document(Verb verb, std::string document) {
  const std::size_t total = document.size();
  note({.verb = verb, .total = total, .payload = std::move(document)});
}

void ModelConnection::answer(Verb verb, std::string document) {
  note_document(verb, std::move(document));
  // Such an answer is the last frame. Switching the wire keeps `close` from adding an `end`.
  opening_.wire = Wire::stream;
  close();
}

bool ModelConnection::behind(const ModelKernel& kernel) const {
  const ModelCell* cell = kernel.latest_cell();
  return cell != nullptr && cell->number() == follow_.cell && follow_.index < cell->log().size();
}

void ModelConnection::take_events(const ModelKernel& kernel, std::size_t room) {
  const bool bounded = opening_.wire == Wire::files && opening_.mode != Mode::once;
  // The first event is always sent, even if it is larger than `room`.
  for (const std::uint64_t first = follow_.index; behind(kernel); ++follow_.index) {
    const std::string& event = kernel.latest_cell()->log()[follow_.index];
    if (bounded && follow_.index > first && output_.size() + event.size() > room) {
      return;
    }
    output_ += event;
  }
}

void ModelConnection::take_pull(const Frame& pull) {
  pulls_.try_emplace({pull.cell, pull.index}, opening_.wire).first->second.move(pull);
}

ModelFlow* ModelConnection::served(const FlowName& name, ModelPull& pull) {
  const auto [cell, index] = name;
  if (!kernel_->alive()) {
    return nullptr;
  }
  if (cell != CellNumber{}) {
    return cell == follow_.cell && !behind(*kernel_) ? kernel_->flow(cell, index) : nullptr;
  }
  pull.flow = pull.flow != nullptr ? pull.flow : kernel_->flow(cell, index);
  // `gone` says more than the error of an operation that the kernel's end cut short.
  return kernel_->leaving() ? nullptr : pull.flow;
}

bool ModelConnection::flow_is_due() {
  for (auto& [name, pull] : pulls_) {
    const ModelFlow* flow = served(name, pull);
    if (flow != nullptr && (pull.has_news(*flow) || flow->wants_input())) {
      return true;
    }
    const Duration soon = machine_.simulation().now() + taken_linger;
    if (flow != nullptr && flow->taken != flow->replied && soon < reply_at_) {
      reply_at_ = soon;
      pump_after(taken_linger);
    }
  }
  return false;
}

void ModelConnection::take_flows(std::size_t room) {
  for (auto& [name, pull] : pulls_) {
    if (ModelFlow* flow = served(name, pull)) {
      pull.take(*flow, output_, room);
    }
  }
}

bool ModelConnection::files_reply_due() {
  const ModelCell* cell = kernel_->latest_cell();
  const Duration now = machine_.simulation().now();
  if (!kernel_->alive() || opening_.mode == Mode::once) {
    return !kernel_->alive();
  }
  if (flow_is_due()) {
    return true;
  }
  if (cell == nullptr || cell->number() != follow_.cell) {
    return now >= reply_at_ || (follow_.cell != CellNumber{} && follow_.cell <= kernel_->fence());
  }
  if (!cell->running() || follow_.index < cell->urgent_events()) {
    return true;
  }
  if (behind(*kernel_) && now + opening_.linger < reply_at_) {
    reply_at_ = now + opening_.linger;
    pump_after(opening_.linger);
  }
  return now >= reply_at_;
}

void ModelConnection::pump_after(Duration delay) {
  machine_.later(delay, [this] { pump(); });
}

void ModelConnection::pump() {
  const bool files = opening_.wire == Wire::files;
  if (over_ || kernel_ == nullptr || machine_.simulation().now() < silent_until_ ||
      (files && !files_reply_due())) {
    return;
  }
  if (ModelCell* cell = kernel_->latest_cell(); behind(*kernel_)) {
    take_events(*kernel_, cell->reply_bytes());
    cell->note_replied_until(files ? follow_.index : 0);
  }
  const ModelCell* latest = kernel_->latest_cell();
  const bool follows = latest != nullptr && latest->number() == follow_.cell;
  take_flows(!files ? std::string::npos : follows ? latest->reply_bytes() : files_reply_bytes);
  if (!kernel_->alive() && !kernel_->left_log() && opening_.mode == Mode::once) {
    // A throwaway process is its own supervisor, so the command dies with it and reports nothing.
    output_.clear();
    channel_.exit({137});
    close();
  } else if (!kernel_->alive() && !behind(*kernel_)) {
    answer(Verb::gone, kernel_->gone_document(opening_.mode == Mode::spawn || kernel_->left_log()));
  } else if (files) {
    close();
  } else {
    channel_.print(std::exchange(output_, {}));
  }
}

void ModelConnection::close() {
  over_ = true;
  if (kernel_ != nullptr) {
    kernel_->detach(*this);
  }
  if (opening_.wire == Wire::files) {
    note({Verb::end});
  }
  channel_.print(std::exchange(output_, {}));
  channel_.exit();
  if (child_ != nullptr && machine_.ends_kernels_with_commands()) {
    machine_.later({}, [kernel = child_] { kernel->vanish("signal"); });
  }
}

} // namespace holdfast::faults
