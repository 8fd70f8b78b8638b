#include "faults/sim/visit.hpp"

#include "faults/sim/model_machine.hpp"
#include "protocol/model/json_text.hpp"
#include "protocol/model/limits.hpp"

#include <nlohmann/json.hpp>

namespace holdfast::faults {
namespace {

using Json = nlohmann::json;
using Mode = Opening::Mode;

constexpr std::size_t files_reply_bytes = 256 * limits::kib;

Opening read_opening(std::string_view document) {
  const Json json = Json::parse(document);
  const auto& mode = json.at("mode").get_ref<const std::string&>();
  Opening opening{mode == "attach"  ? Mode::attach
                  : mode == "spawn" ? Mode::spawn
                  : mode == "once"  ? Mode::once
                                    : Mode::dispose};
  for (const Json& kernel : json.at("dispose")) {
    opening.dispose.push_back({kernel.at("dir"), {kernel.at("incarnation")}});
  }
  if (opening.mode == Mode::attach) {
    opening.kernel = {json.at("dir"), {json.at("incarnation")}, json.at("machine")};
    if (const Json& follow = json.at("follow"); !follow.is_null()) {
      opening.follow = {{follow.at(0)}, follow.at(1)};
    }
  } else if (opening.mode != Mode::dispose) {
    opening.birth = {.id = json.at("id"), .claim = from_seconds(json.at("claim"))};
    if (const Json& base = json.at("remote_dir"); !base.is_null()) {
      opening.birth.remote_dir = base;
    }
  }
  if (json.at("wire").get_ref<const std::string&>() == "files") {
    opening.wire = Wire::files;
    opening.wait = from_seconds(json.at("wait"));
    opening.linger = from_seconds(json.at("linger"));
  }
  return opening;
}

} // namespace

void Visit::receive(std::string_view bytes) {
  if (channel_.target().backend.kind == BackendKind::client &&
      bytes.size() > limits::client_input_bytes) {
    throw std::logic_error("a client command is over its size limit");
  }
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
    same && kernel->alive() ? attach(*kernel) : report_dead(same ? kernel : nullptr);
  }
}

void Visit::spawn() {
  if (ModelKernel* first = machine_.kernel_in(ModelMachine::directory_for(opening_.birth))) {
    machine_.universe().audience->on_machine_event("spawn_repeated", channel_.target(), {}, {});
    first->alive() ? attach(*first) : report_dead(first);
  } else if (!machine_.writable() || !machine_.can_fork()) {
    answer(Verb::cannot,
           JsonObject{}
               .text("reason", machine_.writable() ? "cannot fork" : "nowhere to write")
               .raw("base", machine_.writable() ? R"("/tmp")" : "null")
               .finish());
  } else {
    attach(machine_.start_kernel(channel_.target(), opening_.birth, false));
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
  behind(*kernel) ? close() : answer(Verb::gone, kernel->gone_document(false));
}

void Visit::note(const Frame& frame) {
  append_frame(output_, frame);
  if (frame.verb == Verb::refused) {
    reply_at_ = {};
  }
}

void Visit::note_document(Verb verb, std::string document) {
  note({.verb = verb, .total = document.size(), .payload = std::move(document)});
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
  if (over_ || kernel_ == nullptr || (files && !files_reply_due())) {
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
