#pragma once

#include "actors/platform/operations/operations.hpp"
#include "protocol/schema/session_info.hpp"
#include "protocol/schema/setting_table.hpp"

#include <holdfast/holdfast.hpp>

/// Between the public types and the inner ones, which `holdfast::` names in these files. What comes
/// in is checked by the same code as flags and requests are, and throws `holdfast::UsageError`.
namespace holdfast_v1 {

holdfast::AllSettings read_settings(const Settings& settings);
holdfast::CellRequest read_cell(holdfast::Target target, std::string code,
                                const CellOptions& options, const holdfast::Settings& settings);
std::optional<holdfast::Duration> read_wait(std::optional<Seconds> wait);

Result publish(const holdfast::Result& result);
SessionInfo publish(const holdfast::SessionInfo& info);
std::vector<LostName> publish(const std::vector<holdfast::LostName>& lost);
std::optional<Loss> publish(const std::optional<holdfast::PendingLoss>& loss);

} // namespace holdfast_v1
