#pragma once

#include "actors/platform/state/state_directory.hpp"

namespace holdfast {

/// Writes `text` to a new file in `spill/`, and removes the oldest there that are past the limits.
/// Throws `StoreError`.
std::filesystem::path write_spill(StateDirectory& directory, std::string_view cell_id,
                                  std::string_view text);

} // namespace holdfast
