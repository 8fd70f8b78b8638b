#include "actors/session/cell_plan.hpp"

#include "actors/common/services.hpp"
#include "actors/session/notebook_syntax.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/wire/runner_program.hpp"

namespace holdfast {

StartPlan CellPlan::start() const {
  return StartPlan::of(request(), settings_);
}

Duration CellPlan::timeout() const {
  return request().timeout.value_or(settings_.timeout);
}

Duration CellPlan::budget() const {
  return settings_.connect_timeout + timeout() + limits::usable_slack;
}

bool CellPlan::abandons_unreachable_kernel() const {
  return request().on_unreachable.value_or(settings_.on_unreachable) == OnUnreachable::abandon;
}

RunCell CellPlan::number_cell(Record& record, Services& services, Time deadline) const {
  auto& kernel = record.kernel;
  if (kernel) {
    kernel->awaits_first_cell = false;
  }
  const bool pulls = pulls_output(record);
  const CellTerms terms{
      make_token(order_.cell_id, to_hex(services.random()) + to_hex(services.random())),
      timeout(),
      request().on_timeout.value_or(settings_.on_timeout),
      request().max_tool_calls.value_or(settings_.max_tool_calls),
      kernel ? settle_idle_limit(*kernel, settings_) : settings_.idle_timeout,
      kernel.has_value(),
      pulls ? std::optional(settings_.connect_timeout + settings_.reconnect_grace) : std::nullopt,
      kernel && record.checkpoint ? std::optional(record.checkpoint->terms) : std::nullopt};
  record.cell_id = order_.cell_id;
  return {.number = record.cells.advance(),
          .document = cell_document(request(), terms, settings_),
          .authority = {order_.cell_id, terms.token, order_.request, terms.max_tool_calls,
                        order_.on_tool_call},
          .timeout = terms.timeout,
          .prompt = order_.streaming || request().wait,
          .deadline = deadline,
          .packs = missing_packs(record),
          .whole_output = pulls ? order_.whole_output : nullptr};
}

bool CellPlan::pulls_output(const Record& record) const {
  return order_.whole_output && record.kernel && record.kernel->can("operate");
}

// A kernel gets every pack with its first cell. It may need one while no host is there to ask, and
// a later release's pack would not fit its core. A throwaway process gets what its one cell needs.
bool CellPlan::needs_pack(std::string_view name, const Record& record) const {
  if (name == "checkpoints") {
    return record.checkpoint && record.kernel && !record.kernel->can(name);
  }
  if (name == "operations" || name == "flow") {
    return name == "flow" && pulls_output(record) && !record.kernel->can(name);
  }
  // On `files`, this pack would take the first cell a further command, so it goes with the second.
  const auto needs_magics = [&] { return wire_ != Wire::files || may_use_magics(request().code); };
  if (const auto& kernel = record.kernel) {
    // It also holds what tools need for `await` and for values that are not plain JSON.
    const bool can_wait = (name == "magics" && !needs_magics() && request().tools.empty()) ||
                          (name == "script" && wire_ == Wire::files && !request().script);
    return !kernel->can(name) && (!can_wait || kernel->can("cells"));
  }
  if (name == "magics" || name == "notebook") {
    return needs_magics() || (name == "notebook" && may_use_notebook_displays(request().code));
  }
  if (name == "habits") {
    // A cell runs without it, and the one command of `files` has no room to spare.
    return wire_ != Wire::files;
  }
  const bool script = request().script.has_value();
  return name == "workspace" ? script || !settings_.env.empty()
                             : name != "jobs" && (name != "script" || script);
}

std::vector<std::size_t> CellPlan::missing_packs(const Record& record) const {
  std::vector<std::size_t> places;
  for (std::size_t place = 0; place < runner::packs.size(); ++place) {
    if (needs_pack(runner::packs.at(place).name, record)) {
      places.push_back(place);
    }
  }
  return places;
}

} // namespace holdfast
