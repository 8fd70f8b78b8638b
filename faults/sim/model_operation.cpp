#include "faults/sim/model_operation.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/base/json_view.hpp"

namespace holdfast::faults {

using namespace std::chrono_literals;

std::string operation_error(std::string_view code) {
  return json_text({{"error_code", code}, {"error", "simulated"}});
}

ModelOperation::ModelOperation(SimulationState& simulation, OperationHost& host,
                               Variables& variables, std::uint64_t id, OperationOrder order,
                               std::size_t space)
    : simulation_(simulation), host_(host), variables_(variables), id_(id),
      order_(std::move(order)), space_(space) {
  watch_patience();
}

bool ModelOperation::has_input() const {
  return order_.kind == Step::Kind::upload || order_.kind == Step::Kind::set ||
         (order_.kind == Step::Kind::restore && !order_.holder);
}

Truth::Work* ModelOperation::work() {
  return work_ ? &simulation_.truth.works[*work_] : nullptr;
}

void ModelOperation::watch_patience() {
  if (!busy_ || !order_.patience) {
    return;
  }
  if (const Duration left = host_.heard_at() + *order_.patience - simulation_.now(); left > 0s) {
    host_.later(left, [this] { watch_patience(); });
  } else {
    abandon();
  }
}

void ModelOperation::begin() {
  if (std::exchange(ordered_, true) || host_.loader().hung()) {
    return;
  }
  host_.later(20us + simulation_.prng.up_to(300us), [this] {
    if (outcome) {
      return;
    }
    if (order_.step) {
      work_ = simulation_.truth.works.size();
      simulation_.truth.works.push_back({*order_.step, space_, simulation_.now()});
    }
    host_.report("operation_delivered", order_.step);
    input_ended_ |= !has_input();
    give_input();
  });
}

void ModelOperation::add_input(const Frame& piece) {
  if (piece.offset > input_.size() || input_ended_ || outcome) {
    return;
  }
  const std::size_t repeated = input_.size() - piece.offset;
  if (repeated > 0 && repeated >= piece.payload.size()) {
    host_.report("repeated_input_ignored", order_.step);
    return;
  }
  input_ended_ = piece.payload.empty();
  input_.append(piece.payload, repeated);
  if (taken) {
    host_.report("data_moved", order_.step);
    give_input();
  }
}

void ModelOperation::give_input() {
  taken = input_.size();
  if (Truth::Work* truth = work()) {
    truth->moved = simulation_.now();
  }
  if (input_ended_) {
    host_.later(simulation_.prng.up_to(500us), [this] { perform(); });
  }
  host_.log_grew();
}

void ModelOperation::perform() {
  if (outcome) {
    return;
  }
  if (order_.kind == Step::Kind::get && !variables_.contains(order_.name)) {
    fail("not_found");
    return;
  }
  if (order_.kind == Step::Kind::restore) {
    load();
    return;
  }
  const std::string cargo = order_.step ? cargo_bytes(*simulation_.history, *order_.step) : input_;
  const bool wrong_input = has_input() && input_ != cargo;
  if (Truth::Work* truth = work()) {
    truth->took_wrong_input = wrong_input;
    truth->found = simulation_.history->keeps_variables ? variables_ : Variables{};
  }
  if (order_.kind == Step::Kind::set) {
    variables_[order_.name] = wrong_input ? input_ : JsonView::parse(input_).string();
    host_.saver().value_set();
  } else if (order_.kind == Step::Kind::get) {
    output_ = json_string(variables_[order_.name]);
  } else if (order_.kind == Step::Kind::save) {
    output_ = Snapshot::of(variables_).file();
  } else {
    output_ = order_.kind == Step::Kind::download ? cargo : R"({"path":"/copy"})";
  }
  succeed();
}

void ModelOperation::load() {
  const auto write = [this](const std::string& text, bool last) {
    output_ += text;
    if (last) {
      succeed();
    } else {
      host_.log_grew();
    }
  };
  if (order_.holder) {
    host_.loader().restore(*order_.holder, write);
  } else {
    host_.loader().load(input_, write);
  }
}

void ModelOperation::succeed() {
  Json document = json_object();
  document["bytes"] = output_.size();
  if (order_.kind == Step::Kind::set && host_.saver().values_set() > 0) {
    document["values"] = host_.saver().values_set();
  }
  outcome = {json_text(document), output_.size()};
  if (Truth::Work* truth = work()) {
    truth->ended = simulation_.now();
    truth->done = true;
    truth->output = output_;
    truth->left = simulation_.history->keeps_variables ? variables_ : Variables{};
  }
  host_.report("operation_finished", order_.step);
  host_.log_grew();
}

void ModelOperation::fail(std::string_view code) {
  host_.loader().abandon();
  outcome = {operation_error(code)};
  output_.clear();
  if (Truth::Work* truth = work(); truth != nullptr && !truth->ended) {
    truth->ended = simulation_.now();
  }
  release();
  host_.log_grew();
}

void ModelOperation::abandon() {
  if (!outcome || (busy_ && !has_input())) {
    host_.report(superseded_ ? "operation_superseded" : "operation_abandoned", order_.step);
    fail("interrupted");
  } else if (busy_) {
    // What it changed stays changed, so its success has to be told.
    release();
  }
}

void ModelOperation::supersede() {
  superseded_ = true;
  abandon();
}

void ModelOperation::release() {
  busy_ = false;
  if (!superseded_) {
    host_.operation_released(order_.idle_timeout);
  }
}

std::string_view ModelOperation::output_from(std::uint64_t offset) const {
  return offset < confirmed_ || offset > output_.size() ? std::string_view{}
                                                        : std::string_view(output_).substr(offset);
}

void ModelOperation::confirm(std::uint64_t offset) {
  if (offset > confirmed_) {
    confirmed_ = offset;
    if (Truth::Work* truth = work()) {
      truth->moved = simulation_.now();
    }
    host_.report("data_moved", order_.step);
  }
  if (!busy_) {
    release();
  }
}

bool ModelOperation::wants_input() const {
  return taken && !input_ended_ && !outcome;
}

} // namespace holdfast::faults
