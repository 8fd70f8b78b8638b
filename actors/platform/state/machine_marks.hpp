#pragma once

#include "protocol/base/time.hpp"

#include <string>

namespace holdfast {

/// What tells this machine from others that share its home. No one mark will do: a laptop changes
/// its name, cloned nodes share an id, and a reboot changes `boot`. A missing mark is empty.
struct MachineMarks {
  /// The host name, in characters that are safe to print and to store.
  std::string name;
  /// A digest of `/etc/machine-id`, which is not meant to be shown.
  std::string id;
  /// A digest of the lowest address that is built into a network card.
  std::string hardware;
  /// The boot and the start of the first process, as a kernel's address has them in `machine`.
  std::string boot;

  static MachineMarks of_this_machine();
  friend bool operator==(const MachineMarks&, const MachineMarks&) = default;
};

/// When the operating system started.
WallTime boot_date();
/// When the first process started, which in a container is later.
WallTime init_date();

/// Eight hex digits that are the same in every version.
std::string short_digest(std::string_view text);

} // namespace holdfast
