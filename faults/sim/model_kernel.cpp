#include "faults/sim/model_kernel.hpp"

#include "faults/sim/model_machine.hpp"
#include "protocol/model/json_fields.hpp"
#include "protocol/model/json_text.hpp"

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// As in the runner: a kernel is not idle while the pieces of a cell are still coming.
constexpr Duration upload_patience = 30s;

/// Pieces add up across commands; one that repeats or leaves a hole is ignored.
bool completes(std::string& partial, const Frame& piece) {
  if (piece.offset != partial.size()) {
    return false;
  }
  partial += piece.payload;
  return partial.size() == piece.total;
}

CellOrder read_order(const History& history, std::string_view document) {
  const JsonFields json(document);
  const std::string code = json.text("code");
  CellOrder order{std::stoul(code), json.text("token"), json.seconds("timeout").value(),
                  json.text("on_timeout") == "interrupt", json.seconds("idle_timeout")};
  if (code != model_code(history, order.step)) {
    throw std::logic_error("a cell's code was changed on its way");
  }
  return order;
}

} // namespace

ModelKernel::ModelKernel(ModelMachine& machine, const Target& target, KernelAddress address,
                         bool throwaway, Duration claim)
    : machine_(machine), universe_(machine.universe()), address_(std::move(address)),
      space_(universe_.truth.namespaces.size()) {
  universe_.truth.namespaces.push_back(
      {.target = target, .born = universe_.now(), .throwaway = throwaway});
  report(throwaway ? "throwaway_spawned" : "kernel_spawned", std::nullopt);
  idle_after(claim);
}

const ModelCell* ModelKernel::latest_cell() const {
  return cells_.empty() ? nullptr : &cells_.back();
}

void ModelKernel::later(Duration delay, std::function<void()> job) {
  machine_.later(delay, std::move(job));
}

void ModelKernel::report(std::string_view what, std::optional<StepIndex> step) {
  universe_.audience->on_machine_event(what, space().target, step, {});
}

// Not at once, so that a short cell's events leave together and a fault can strike in between.
void ModelKernel::log_grew() {
  if (!std::exchange(pump_pending_, true)) {
    later(universe_.dice.up_to(400us), [this] {
      pump_pending_ = false;
      for (Visit* visit : std::vector(visits_)) {
        visit->pump();
      }
    });
  }
}

void ModelKernel::cell_ended() {
  if (space().throwaway) {
    die("exit");
  } else {
    idle_after(cells_.back().order().idle_timeout);
  }
}

void ModelKernel::idle_after(std::optional<Duration> time) {
  idle_at_.reset();
  if (time) {
    idle_at_ = universe_.now() + *time;
    later(*time, [this] {
      if (idle_at_ && universe_.now() >= *idle_at_) {
        expire_if_idle();
      }
    });
  }
}

void ModelKernel::expire_if_idle() {
  if (!busy() && idle_at_) {
    die("idle");
  }
}

std::string ModelKernel::hello_document() const {
  const ModelCell* cell = latest_cell();
  JsonObject json;
  json.text("dir", address_.directory)
      .text("incarnation", address_.incarnation.text)
      .text("machine", address_.machine)
      // Every kernel has the same pid, as after a restart: a host that relied on it would be
      // misled.
      .count("pid", 7)
      .count("fence", fence_.value)
      .count("started", cell != nullptr ? cell->number().value : 0)
      .text("token", cell != nullptr ? cell->order().token : "");
  if (busy()) {
    json.seconds("remaining", cell->remaining());
  }
  return json.finish();
}

std::string ModelKernel::gone_document(bool witnessed) const {
  std::string_view cause = space().cause;
  if (machine_.identity() != address_.machine && (!left_log_ || cause == "signal")) {
    cause = "restart";
  } else if (!witnessed && !left_log_) {
    cause = "unknown";
  }
  return death_json(cause, cells_.empty() ? CellNumber{} : cells_.back().number());
}

void ModelKernel::attach(Visit& visit) {
  for (Visit* older : std::vector(visits_)) {
    if (older->displaceable()) {
      report("link_displaced", std::nullopt);
      older->close();
    }
  }
  visits_.push_back(&visit);
  visit.note_document(Verb::hello, hello_document());
}

void ModelKernel::detach(Visit& visit) {
  std::erase(visits_, &visit);
}

void ModelKernel::take(Visit& visit, Frame frame) {
  const bool latest = !cells_.empty() && cells_.back().number() == frame.cell;
  if (!alive()) {
    return;
  }
  if (frame.verb == Verb::ping) {
    visit.note({.verb = Verb::pong, .index = frame.index});
  } else if (frame.verb == Verb::cell) {
    take_piece(visit, frame);
  } else if (frame.verb == Verb::reply) {
    if (latest) {
      take_reply(frame);
    }
  } else if (!latest) {
    refuse(visit, frame.cell);
  } else if (frame.verb == Verb::interrupt) {
    cells_.back().interrupt();
  } else {
    cells_.back().orphan();
  }
}

void ModelKernel::take_reply(const Frame& piece) {
  if (completes(partial_replies_[piece.index], piece)) {
    cells_.back().take_reply({piece.index}, partial_replies_.extract(piece.index).mapped());
  }
}

void ModelKernel::take_piece(Visit& visit, const Frame& piece) {
  if (piece.cell <= fence_) {
    if (piece.offset + piece.payload.size() == piece.total) {
      report(refused_.contains(piece.cell) ? "late_cell_refused" : "repeated_cell_ignored", {});
      refuse(visit, piece.cell);
    }
    return;
  }
  if (!completes(partial_cells_[piece.cell], piece)) {
    if (idle_at_ && *idle_at_ < universe_.now() + upload_patience) {
      idle_after(upload_patience);
    }
    return;
  }
  const std::string document = std::move(partial_cells_.extract(piece.cell).mapped());
  if (busy()) {
    refuse(visit, piece.cell);
  } else {
    start_cell(piece.cell, document);
  }
}

void ModelKernel::start_cell(CellNumber number, std::string_view document) {
  fence_ = number;
  idle_at_.reset();
  partial_replies_.clear();
  for (Visit* visit : visits_) {
    visit->follow({number});
  }
  cells_.emplace_back(universe_, *this, variables_, number,
                      read_order(*universe_.history, document), space_);
  // With neither a stream nor a directory, no tool call can get out.
  if (space().throwaway && machine_.kernel_in(address_.directory) != this && !visits_.empty() &&
      visits_.front()->wire() == Wire::files) {
    cells_.back().orphan();
  }
  cells_.back().start(cells_.size());
}

void ModelKernel::refuse(Visit& visit, CellNumber number) {
  if (cells_.empty() || number > cells_.back().number() || refused_.contains(number)) {
    fence_ = std::max(fence_, number);
    refused_.insert(number);
    visit.note({Verb::refused, number});
    if (space().throwaway && cells_.empty()) {
      die("closed");
    }
  }
}

void ModelKernel::record_death(std::string_view cause) {
  Truth::Namespace& space = universe_.truth.namespaces[space_];
  space.died = universe_.now();
  space.cause = cause;
  universe_.audience->on_machine_event("kernel_ended", space.target, std::nullopt,
                                       {{"cause", space.cause}, {"cells", std::ssize(cells_)}});
}

void ModelKernel::die(std::string_view cause) {
  if (!alive()) {
    return;
  }
  record_death(cells_.empty() ? cause : cells_.back().end_by_death(cause));
  left_log_ = true;
  if (cause == "closed" || (cause == "idle" && cells_.empty()) || space().throwaway) {
    machine_.remove_directory(address_);
  }
  log_grew();
}

void ModelKernel::vanish(std::string_view cause) {
  if (!alive()) {
    return;
  }
  record_death(cause);
  if (!cells_.empty()) {
    cells_.back().lose_log();
  }
  if (space().throwaway) {
    machine_.remove_directory(address_);
  }
  log_grew();
}

} // namespace holdfast::faults
