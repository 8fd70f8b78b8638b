// What a model kernel does with each frame from a host.
#include "faults/sim/model_kernel.hpp"
#include "faults/sim/model_machine.hpp"
#include "protocol/base/json_tree.hpp"
#include "protocol/wire/runner_program.hpp"

#include <algorithm>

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

std::optional<Duration> read_grace(const Frame& interrupt) {
  return interrupt.payload.empty() ? std::nullopt
                                   : std::optional(from_seconds(std::stod(interrupt.payload)));
}

} // namespace

void ModelKernel::take(ModelConnection& connection, Frame frame) {
  const bool latest = !cells_.empty() && cells_.back().number() == frame.cell;
  if (!alive()) {
    return;
  }
  heard_at_ = simulation_.now();
  if (frame.verb == Verb::ping) {
    connection.note({.verb = Verb::pong, .index = frame.index});
  } else if (frame.verb == Verb::unsupported) {
    report("host_said_unsupported", std::nullopt);
  } else if (frame.verb == Verb::unknown) {
    connection.note(
        {Verb::unsupported, frame.cell, frame.index, 0, frame.payload.size(), frame.payload});
  } else if (frame.verb == Verb::pack) {
    take_pack(frame);
  } else if (frame.verb == Verb::cell) {
    take_piece(connection, frame);
  } else if (frame.verb == Verb::operate) {
    take_operate(connection, frame);
  } else if (frame.verb == Verb::input || frame.verb == Verb::pull || frame.verb == Verb::abandon) {
    take_flow_frame(connection, frame);
  } else if (frame.verb == Verb::reply) {
    if (latest) {
      take_reply(frame);
    }
  } else if (frame.verb != Verb::interrupt && frame.verb != Verb::orphan) {
    throw std::logic_error("a host sent the verb " + std::string(name_of(frame.verb)));
  } else if (!latest) {
    refuse(connection, frame.cell);
  } else if (frame.verb == Verb::interrupt) {
    if (connection.aside()) {
      report("interrupted_from_aside", cells_.back().order().step);
    }
    cells_.back().interrupt(frame.index, read_grace(frame));
  } else {
    cells_.back().orphan();
  }
}

void ModelKernel::take_reply(const Frame& piece) {
  if (completes(partial_replies_[piece.index], piece)) {
    cells_.back().take_reply({piece.index}, partial_replies_.extract(piece.index).mapped());
  }
}

void ModelKernel::take_flow_frame(ModelConnection& connection, const Frame& frame) {
  ModelFlow* const known = flow(frame.cell, frame.index);
  if (frame.verb == Verb::pull) {
    connection.take_pull(frame);
    if (known != nullptr) {
      known->confirm(frame.offset);
    }
  } else if (known != nullptr && frame.verb == Verb::input) {
    operations_.back().add_input(frame);
  } else if (known != nullptr) {
    operations_.back().abandon();
  } else if (frame.verb == Verb::abandon) {
    operation_serial_ = std::max(operation_serial_, frame.offset);
    connection.note(operated_frame(frame.index, operation_error("interrupted")));
  }
}

void ModelKernel::take_operate(ModelConnection& connection, const Frame& piece) {
  if (leaving() || (!operations_.empty() && operations_.back().id() == piece.index)) {
    return;
  }
  if (!completes(partial_operations_[piece.index], piece)) {
    await_upload();
    return;
  }
  OperationOrder order = read_operation_order(partial_operations_.extract(piece.index).mapped());
  if (order.serial <= operation_serial_ || fence_ > order.after) {
    report("late_operation_declined", std::nullopt);
    connection.note(operated_frame(piece.index, json_text({{"error_code", "declined"},
                                                           {"error", "simulated"},
                                                           {"operations", operation_serial_},
                                                           {"fence", fence_.value}})));
    return;
  }
  if (!packs_.contains("flow") || !packs_.contains("operations")) {
    throw std::logic_error("an operation reached a kernel without its packs");
  }
  const bool loads = order.kind == Step::Kind::restore;
  if ((loads || order.kind == Step::Kind::save || !order.checkpoint.empty()) &&
      !packs_.contains("checkpoints")) {
    throw std::logic_error("an operation reached a kernel without the pack checkpoints");
  }
  if (loads && !cells_.empty()) {
    throw std::logic_error("variables were to be loaded into a kernel that had run a cell");
  }
  supersede_operation();
  operation_serial_ = order.serial;
  saver_.save_into(order.checkpoint);
  OperationHost& host = *this;
  operations_.emplace_back(simulation_, host, variables_, piece.index, std::move(order), space_);
  if (busy()) {
    report("operation_waited_for_cell", std::nullopt);
  } else {
    operations_.back().begin();
  }
}

void ModelKernel::await_upload() {
  if (idle_at_ && *idle_at_ < simulation_.now() + upload_patience) {
    idle_after(upload_patience);
  }
}

void ModelKernel::take_pack(const Frame& piece) {
  if (completes(partial_packs_[piece.index], piece)) {
    const std::string document = std::move(partial_packs_.extract(piece.index).mapped());
    packs_.insert(document.substr(0, document.find('\n')));
  } else {
    await_upload();
  }
}

// A kernel may need any pack while no host is there, but for `magics`, which no scenario's cell
// uses, and those that come with the work that needs them. A throwaway process needs those of its
// cell.
void ModelKernel::require_packs(const CellOrder& order, bool serves_tools) const {
  const bool has_tools = !simulation_.history->steps[order.step].request.tools.empty();
  for (const runner::Pack& pack : runner::packs) {
    const bool on_demand = pack.name == "magics" || pack.name == "script" || pack.name == "flow" ||
                           pack.name == "operations" || pack.name == "checkpoints";
    const bool needed = (!space().throwaway && !on_demand) || pack.name == "cells" ||
                        (pack.name == "flow" && order.patience) ||
                        (pack.name == "checkpoints" && !order.checkpoint.empty()) ||
                        (pack.name == "tools" && has_tools && serves_tools) ||
                        (pack.name == "workspace" && order.cwd);
    if (needed && !packs_.contains(std::string(pack.name))) {
      throw std::logic_error("a cell reached a kernel without the pack " + std::string(pack.name));
    }
  }
}

void ModelKernel::take_piece(ModelConnection& connection, const Frame& piece) {
  if (!leaving_.empty()) {
    report("cell_met_ending_kernel", std::nullopt);
    return;
  }
  if (piece.cell <= fence_) {
    if (piece.offset + piece.payload.size() == piece.total) {
      report(refused_.contains(piece.cell) ? "late_cell_refused" : "repeated_cell_ignored", {});
      refuse(connection, piece.cell);
    }
    return;
  }
  std::string& partial = partial_cells_[piece.cell];
  if (piece.offset < partial.size() &&
      partial.compare(piece.offset, piece.payload.size(), piece.payload) != 0) {
    partial.resize(piece.offset);
  }
  if (!completes(partial, piece)) {
    await_upload();
    return;
  }
  const std::string document = std::move(partial_cells_.extract(piece.cell).mapped());
  if (busy()) {
    refuse(connection, piece.cell);
  } else {
    start_cell(piece.cell, document, connection.wire());
  }
}

void ModelKernel::start_cell(CellNumber number, std::string_view document, Wire wire) {
  supersede_operation();
  fence_ = number;
  idle_at_.reset();
  partial_replies_.clear();
  for (ModelConnection* connection : connections_) {
    connection->follow({number});
  }
  ModelCell& cell = cells_.emplace_back(simulation_, *this, variables_, number,
                                        read_order(*simulation_.history, document), space_, wire);
  // With neither a stream nor a directory, no tool call can get out.
  const bool cut_off = space().throwaway && machine_.kernel_in(address_.directory) != this &&
                       !connections_.empty() && connections_.front()->wire() == Wire::files;
  require_packs(cell.order(), !cut_off);
  if (loader_.hung()) {
    throw std::logic_error("a cell reached a kernel that never finished its load");
  }
  saver_.save_into(cell.order().checkpoint);
  saver_.cell_began();
  if (cut_off) {
    cell.orphan();
  }
  if (const auto& cwd = cell.order().cwd; cwd && *cwd != missing_directory) {
    directory_ = *cwd;
  }
  saved_background_.clear();
  // A cell that could not be set up is not counted.
  const auto counted = std::ranges::count_if(cells_, [&](const ModelCell& other) {
    return &other == &cell || other.order().cwd != missing_directory;
  });
  cell.start(static_cast<std::uint64_t>(counted), std::exchange(background_, {}), directory_);
  if (newer_than_host_ && cell.running()) {
    cell.log_unknown_event();
  }
}

void ModelKernel::refuse(ModelConnection& connection, CellNumber number) {
  if (cells_.empty() || number > cells_.back().number() || refused_.contains(number)) {
    fence_ = std::max(fence_, number);
    refused_.insert(number);
    connection.note({Verb::refused, number});
    if (space().throwaway && cells_.empty()) {
      die("closed");
    }
  }
}

} // namespace holdfast::faults
