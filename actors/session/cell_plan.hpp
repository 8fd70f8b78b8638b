#pragma once

#include "actors/session/start_plan.hpp"
#include "protocol/messages/calls.hpp"
#include "protocol/messages/to_kernel.hpp"
#include "protocol/schema/record.hpp"

namespace holdfast {

/// A cell's request with the host's settings filled in, and the orders to kernel actors that follow
/// from it.
class CellPlan {
public:
  /// `settings` must outlive it.
  CellPlan(Execute order, const Settings& settings, Wire wire)
      : order_(std::move(order)), settings_(settings), wire_(wire) {}

  [[nodiscard]] const Execute& order() const { return order_; }
  [[nodiscard]] const CellRequest& request() const { return *order_.request; }
  [[nodiscard]] StartPlan start() const;
  [[nodiscard]] Duration timeout() const;
  /// How long the call may take once its turn has come.
  [[nodiscard]] Duration budget() const;
  [[nodiscard]] bool abandons_unreachable_kernel() const;

  /// Gives the cell the record's next number. The record must be saved before the order leaves, so
  /// the caller sets `connect_by` after that.
  RunCell number_cell(Record& record, Services& services, Time deadline) const;
  /// The indices in `runner::packs` of those that must go ahead of the cell.
  [[nodiscard]] std::vector<std::size_t> missing_packs(const Record& record) const;

private:
  [[nodiscard]] bool pulls_output(const Record& record) const;
  [[nodiscard]] bool needs_pack(std::string_view name, const Record& record) const;

  Execute order_;
  const Settings& settings_;
  Wire wire_;
};

} // namespace holdfast
