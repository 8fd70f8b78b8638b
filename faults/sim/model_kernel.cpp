#include "faults/sim/model_kernel.hpp"

#include "faults/sim/model_machine.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/runner_program.hpp"

#include <algorithm>

namespace holdfast::faults {
namespace {

using namespace std::chrono_literals;

// As in the runner: background output is on disk this long after it was printed.
constexpr Duration save_delay = 500ms;

} // namespace

ModelKernel::ModelKernel(ModelMachine& machine, const Target& target, KernelAddress address,
                         bool throwaway, const SpawnOptions& spawn_options,
                         std::optional<std::size_t> made)
    : machine_(machine), simulation_(machine.simulation()), address_(std::move(address)),
      space_(simulation_.truth.namespaces.size()), directory_(spawn_options.cwd.value_or("")),
      newer_than_host_(!throwaway && simulation_.prng.one_in(8)) {
  simulation_.truth.namespaces.push_back(
      {.target = target, .born = simulation_.now(), .throwaway = throwaway, .machine = made});
  // Three in four start with every pack, much as from the compiled program. Encoding the packs for
  // each kernel would take a quarter of a run's time.
  if (!throwaway && address_.incarnation.text.back() > '3') {
    for (const runner::Pack& pack : runner::packs) {
      packs_.emplace(pack.name);
    }
  }
  report(throwaway ? "throwaway_spawned" : "kernel_spawned", std::nullopt);
  idle_after(spawn_options.claim);
  if (made) {
    machine_.made().kernel_spawned(*this, *made);
  }
}

const ModelCell* ModelKernel::latest_cell() const {
  return cells_.empty() ? nullptr : &cells_.back();
}

void ModelKernel::later(Duration delay, std::function<void()> job) {
  machine_.later(delay, std::move(job));
}

void ModelKernel::report(std::string_view what, std::optional<StepIndex> step) {
  simulation_.run_listener->on_machine_event(what, space().target, step, {});
}

// Output is sent after a short delay, so that a short cell's events leave together and a fault can
// strike in between.
void ModelKernel::log_grew() {
  if (!std::exchange(pump_pending_, true)) {
    later(simulation_.prng.up_to(400us), [this] {
      pump_pending_ = false;
      for (ModelConnection* connection : std::vector(connections_)) {
        connection->pump();
      }
    });
  }
}

void ModelKernel::cell_ended() {
  if (space().throwaway) {
    // The result waits for the exit, because the host hangs up as soon as it has that.
    leave("exit");
  } else {
    saver_.cell_ended(cells_.back().order().cwd != missing_directory);
    cells_.back().publish_result();
    idle_limit_ = cells_.back().order().idle_timeout;
    idle_after(idle_limit_);
    if (ModelOperation* waiting = operation()) {
      waiting->begin();
    }
  }
}

void ModelKernel::operation_released(std::optional<Duration> idle_timeout) {
  if (!busy()) {
    idle_limit_ = idle_timeout;
    idle_after(idle_limit_);
  }
}

ModelOperation* ModelKernel::operation() {
  return operations_.empty() || operations_.back().superseded() ? nullptr : &operations_.back();
}

void ModelKernel::supersede_operation() {
  if (ModelOperation* latest = operation()) {
    latest->supersede();
  }
}

ModelFlow* ModelKernel::flow(CellNumber cell, std::uint64_t index) {
  if (cell == CellNumber{}) {
    return operation() != nullptr && operation()->id() == index ? operation() : nullptr;
  }
  return busy() && cells_.back().number() == cell && index == 1 ? &cells_.back() : nullptr;
}

void ModelKernel::start_job(const Action& job) {
  ++working_jobs_;
  const std::size_t index = simulation_.truth.jobs.size();
  simulation_.truth.jobs.push_back({space_, job.text});
  later(job.duration, [this, index] {
    if (!alive()) {
      return;
    }
    --working_jobs_;
    Truth::Job& done = simulation_.truth.jobs[index];
    done.done = simulation_.now();
    const std::string line = done.text.empty() ? "" : done.text + '\n';
    if (busy()) {
      cells_.back().write_error(line);
    } else {
      print_in_background(line);
      idle_after(idle_limit_);
    }
    report("job_finished", std::nullopt);
  });
}

bool ModelKernel::misbehaves(Fault::Kind kind) {
  return machine_.misbehaves(kind, space().target.owner);
}

std::size_t ModelKernel::room_in_saved_log(std::uint64_t index) {
  const auto before = std::exchange(saved_log_asked_from_, index);
  if (before == index) {
    saved_log_room_ = halved_reply(saved_log_room_);
  } else if (index == 0) {
    saved_log_room_ = files_reply_bytes;
  }
  return saved_log_room_;
}

void ModelKernel::print_in_background(const std::string& text) {
  background_ += text;
  if (!text.empty()) {
    later(save_delay, [this] { saved_background_ = alive() ? background_ : saved_background_; });
  }
}

void ModelKernel::idle_after(std::optional<Duration> time) {
  idle_at_.reset();
  if (time) {
    idle_at_ = simulation_.now() + *time;
    later(*time, [this] {
      if (idle_at_ && simulation_.now() >= *idle_at_) {
        expire_if_idle();
      }
    });
  }
}

void ModelKernel::expire_if_idle() {
  if (!alive() || busy() || !idle_at_ || (operation() != nullptr && operation()->busy())) {
    return;
  }
  if (working_jobs_ > 0) {
    report("idle_exit_put_off", std::nullopt);
  } else {
    leave("idle");
  }
}

std::string ModelKernel::hello_document(const Incarnation& incarnation) const {
  const ModelCell* cell = latest_cell();
  std::vector<std::string> capabilities{"cwd", "env", "operate"};
  capabilities.insert(capabilities.end(), packs_.begin(), packs_.end());
  Json json = json_object();
  json["dir"] = machine_.kernel_in(address_.directory) == this ? address_.directory : "";
  json["incarnation"] = incarnation.text;
  json["machine"] = address_.machine;
  // Every kernel has the same pid, as after a restart: a host that relied on it would be misled.
  json["pid"] = 7;
  json["python"] = "3.8.0";
  json["fence"] = fence_.value;
  json["started"] = cell != nullptr ? cell->number().value : 0;
  json["token"] = cell != nullptr ? cell->order().token : "";
  json["secrets"].push_back(far_secret);
  json["operations"] = operation_serial_;
  json["cwd"] = start_directory_;
  json["capabilities"] = capabilities;
  if (busy()) {
    json["remaining"] = json_seconds(cell->remaining());
  } else {
    json["remaining"] = nullptr;
  }
  return json_text(json);
}

std::string ModelKernel::gone_document(bool was_attached) const {
  std::string_view cause = space().cause;
  if (machine_.identity(space().machine) != address_.machine && (!left_log_ || cause == "signal")) {
    cause = "restart";
  } else if (!was_attached && !left_log_) {
    cause = "unknown";
  }
  return death_json(cause, cells_.empty() ? CellNumber{} : cells_.back().number());
}

void ModelKernel::attach(ModelConnection& connection) {
  for (ModelConnection* older : std::vector(connections_)) {
    if (older->displaceable() && !connection.aside()) {
      report("link_displaced", std::nullopt);
      older->close();
    }
  }
  heard_at_ = simulation_.now();
  connections_.push_back(&connection);
  connection.note_document(Verb::hello, hello_document(address_.incarnation));
}

void ModelKernel::detach(ModelConnection& connection) {
  std::erase(connections_, &connection);
}

void ModelKernel::record_death(std::string_view cause) {
  Truth::Namespace& space = simulation_.truth.namespaces[space_];
  space.died = simulation_.now();
  space.cause = cause;
  death_date_ = machine_.date();
  if (!leaving()) {
    saver_.kernel_killed();
  }
  supersede_operation();
  machine_.made().kernel_ended(space);
  for (ModelConnection* disposer : disposers_) {
    later({}, [disposer] { disposer->dispose_next(); });
  }
  simulation_.run_listener->on_machine_event(
      "kernel_ended", space.target, std::nullopt,
      {{"cause", space.cause}, {"cells", std::ssize(cells_)}});
}

void ModelKernel::dispose(ModelConnection& connection, bool keep_output) {
  discards_output_ |= !keep_output;
  disposers_.push_back(&connection);
  leave("closed");
}

void ModelKernel::leave(std::string_view cause) {
  if (!alive() || !leaving_.empty()) {
    return;
  }
  leaving_ = cause;
  simulation_.truth.namespaces[space_].ending = simulation_.now();
  supersede_operation();
  saver_.save_before_end();
  if (cells_.empty()) {
    die(cause);
    return;
  }
  const bool held_up = cells_.back().halt() || space().exit_work >= limits::orderly_end;
  const Duration exit_time = space().exit_work + simulation_.prng.up_to(10ms);
  simulation_.run_listener->on_machine_event("kernel_ending", space().target, std::nullopt,
                                             {{"in_time", !held_up}});
  later(held_up ? limits::orderly_end : exit_time, [this, held_up] {
    if (alive() && !held_up) {
      simulation_.truth.namespaces[space_].exit_work = {};
    }
    die(leaving_);
  });
}

void ModelKernel::die(std::string_view cause) {
  if (!alive()) {
    return;
  }
  cause = leaving_.empty() ? cause : leaving_;
  if (!cells_.empty()) {
    cause = cells_.back().end_by_death(cause);
  }
  record_death(cause);
  left_log_ = true;
  saved_background_ = discards_output_ ? "" : background_;
  const bool unwanted = cause == "closed" || (cause == "idle" && !used());
  if ((unwanted && saved_background_.empty()) || space().throwaway) {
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
