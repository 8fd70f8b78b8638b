#include "faults/sim/visit.hpp"

#include "faults/sim/model_machine.hpp"
#include "protocol/model/json_fields.hpp"
#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"

namespace holdfast::faults {
namespace {

using Mode = Opening::Mode;

constexpr std::size_t files_reply_bytes = 256 * limits::kib;
/// A new kernel exists before it answers, so a fault can strike in between.
constexpr Duration first_answer_delay = std::chrono::milliseconds{1};

KernelAddress read_address(const JsonFields& json) {
  return {json.text("dir"), {json.text("incarnation")}, json.optional_text("machine").value_or("")};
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
  for (const JsonView kernel : json.list("dispose")) {
    opening.dispose.push_back(read_address(JsonFields(kernel.raw())));
  }
  if (opening.mode == Mode::attach) {
    opening.kernel = read_address(json);
  } else if (opening.mode != Mode::dispose) {
    opening.birth = {.id = json.text("id"),
                     .remote_dir = json.optional_text("remote_dir"),
                     .claim = json.seconds("claim").value()};
  }
  if (const auto follow = json.list("follow"); !follow.empty()) {
    opening.follow = {{static_cast<std::uint64_t>(follow.at(0).number())},
                      static_cast<std::uint64_t>(follow.at(1).number())};
  }
  return opening;
}

} // namespace

void Visit::receive(std::string_view bytes) {
  std::vector<Frame> frames;
  reader_.read(bytes, frames);
  for (Frame& frame : frames) {
    if (over_) {
      return;
    }
    if (frame.verb != Verb::open) {
      kernel_->take(*this, std::move(frame));
    } else if (const auto document = assembler_.add(std::move(frame))) {
      open(*document);
    }
  }
  pump();
}

void Visit::end_input() {
  if (opening_.wire == Wire::stream && !over_) {
    ModelKernel* const throwaway = opening_.mode == Mode::once ? kernel_ : nullptr;
    close();
    if (throwaway != nullptr) {
      throwaway->die("closed");
    }
  }
}

void Visit::open(std::string_view document) {
  opening_ = read_opening(document);
  follow_ = opening_.follow.value_or(LogPosition{});
  for (const KernelAddress& kernel : opening_.dispose) {
    machine_.dispose(kernel);
  }
  if (opening_.mode == Mode::dispose) {
    note({Verb::disposed});
    close();
  } else if (opening_.mode == Mode::spawn) {
    spawn();
  } else if (opening_.mode == Mode::once) {
    attach(machine_.start_kernel(channel_.target(), opening_.birth, true));
  } else {
    ModelKernel* kernel = machine_.kernel_in(opening_.kernel.directory);
    const bool same =
        kernel != nullptr && kernel->address().incarnation == opening_.kernel.incarnation;
    if (same && kernel->alive()) {
      attach(*kernel);
    } else {
      report_dead(same ? kernel : nullptr);
    }
  }
}

void Visit::spawn() {
  if (ModelKernel* first = machine_.kernel_in(ModelMachine::directory_for(opening_.birth))) {
    machine_.universe().audience->on_machine_event("spawn_repeated", channel_.target(), {}, {});
    if (first->alive()) {
      attach(*first);
    } else {
      report_dead(first);
    }
  } else if (!machine_.writable() || !machine_.can_fork()) {
    answer(Verb::cannot,
           JsonObject{}
               .text("reason", machine_.writable() ? "cannot fork" : "nowhere to write")
               .raw("base", machine_.writable() ? R"("/tmp")" : "null")
               .finish());
  } else {
    silent_until_ = machine_.universe().now() + first_answer_delay;
    attach(machine_.start_kernel(channel_.target(), opening_.birth, false));
    pump_after(first_answer_delay);
  }
}

void Visit::attach(ModelKernel& kernel) {
  kernel_ = &kernel;
  kernel.attach(*this);
  if (opening_.wire == Wire::files && opening_.mode != Mode::once) {
    reply_at_ = machine_.universe().now() + opening_.wait;
    pump_after(opening_.wait);
  }
}

void Visit::report_dead(const ModelKernel* kernel) {
  if (kernel == nullptr) {
    const bool restarted =
        !opening_.kernel.machine.empty() && opening_.kernel.machine != machine_.identity();
    answer(Verb::gone, death_json(restarted ? "restart" : "unknown"));
    return;
  }
  if (behind(*kernel)) {
    machine_.universe().audience->on_machine_event("log_read_from_disk", channel_.target(), {}, {});
  }
  take_events(*kernel);
  if (behind(*kernel)) {
    close();
  } else {
    answer(Verb::gone, kernel->gone_document(false));
  }
}

void Visit::note(const Frame& frame) {
  append_frame(output_, frame);
  if (frame.verb == Verb::refused) {
    reply_at_ = {};
  }
}

void Visit::note_document(Verb verb, std::string document) {
  const std::size_t total = document.size();
  note({.verb = verb, .total = total, .payload = std::move(document)});
}

void Visit::answer(Verb verb, std::string document) {
  note_document(verb, std::move(document));
  // Such a frame is the last, with no `end` after it.
  opening_.wire = Wire::stream;
  close();
}

bool Visit::behind(const ModelKernel& kernel) const {
  const ModelCell* cell = kernel.latest_cell();
  return cell != nullptr && cell->number() == follow_.cell && follow_.index < cell->log().size();
}

void Visit::take_events(const ModelKernel& kernel) {
  const bool bounded = opening_.wire == Wire::files && opening_.mode != Mode::once;
  for (; behind(kernel); ++follow_.index) {
    const std::string& event = kernel.latest_cell()->log()[follow_.index];
    if (bounded && output_.size() + event.size() > files_reply_bytes) {
      return;
    }
    output_ += event;
  }
}

bool Visit::files_reply_due() {
  const ModelCell* cell = kernel_->latest_cell();
  const Duration now = machine_.universe().now();
  if (!kernel_->alive() || opening_.mode == Mode::once) {
    return !kernel_->alive();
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

void Visit::pump_after(Duration delay) {
  machine_.later(delay, [this] { pump(); });
}

void Visit::pump() {
  const bool files = opening_.wire == Wire::files;
  if (over_ || kernel_ == nullptr || machine_.universe().now() < silent_until_ ||
      (files && !files_reply_due())) {
    return;
  }
  take_events(*kernel_);
  if (!kernel_->alive() && !kernel_->left_log() && opening_.mode == Mode::once) {
    // It was its own supervisor.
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

void Visit::close() {
  over_ = true;
  if (kernel_ != nullptr) {
    kernel_->detach(*this);
  }
  if (opening_.wire == Wire::files) {
    note({Verb::end});
  }
  channel_.print(std::exchange(output_, {}));
  channel_.exit();
}

} // namespace holdfast::faults
