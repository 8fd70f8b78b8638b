#pragma once

#include "protocol/schema/record.hpp"

// From what a kernel says of its restore to what callers are told. These functions only compute.
namespace holdfast {

/// `earlier` is a restore that no result reported. What it lacked is still lacking.
RestoreReport report_of_restore(RestoreOutput output, const std::optional<Restored>& earlier,
                                const Secrets& secrets);

/// Masks and shortens each name and reason.
void clean_lost_names(std::vector<LostName>& lost, const Secrets& secrets);

inline constexpr std::string_view stale_cell_error =
    "The variables were restored from a checkpoint that lacks later work, so the cell did not run. "
    "Redo that work, or send the cell again to run it on the restored values";
inline constexpr std::string_view stale_operation_error =
    "The variables were restored from a checkpoint that lacks later work, and no cell has reported "
    "that yet. Run any cell first. Nothing was done";

} // namespace holdfast
