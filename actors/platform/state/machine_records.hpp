#pragma once

#include "actors/platform/state/known_machines.hpp"
#include "protocol/schema/record_store.hpp"
#include "protocol/schema/session_info.hpp"

#include <memory>
#include <mutex>
#include <set>

namespace holdfast {

/// A state directory as one of the machines that share it sees it. On disk, each machine's `local`
/// has a context of its own. To the actors this machine's has none, and the others' don't exist.
///
/// It is done here, and not when a host starts, because finding the context needs the state
/// directory: one that is slow or broken then fails calls in the usual way.
///
/// Version 0.1.0 stored `local` without a context. Such a record keeps its file until it is closed,
/// and gets the context of the machine that next writes it.
class MachineRecords final : public RecordStore {
public:
  MachineRecords(RecordStore& files, StateDirectory& directory)
      : files_(files), directory_(directory) {}

  bool try_lock(const std::string& key) override;
  void unlock(const std::string& key) noexcept override;
  std::string read(const std::string& key) override;
  void write(const std::string& key, std::string_view text) override;
  void sync(const std::string& key) override;
  std::uint64_t generation() override { return files_.generation(); }
  std::string identity() override { return directory_.identity(); }
  std::string save_spill(std::string_view cell_id, std::string_view text) override {
    return files_.save_spill(cell_id, text);
  }
  std::vector<std::string> keys(std::string_view prefix) override;
  [[nodiscard]] std::string location(const std::string& key) const override;

  /// As `list_sessions`, followed by the other machines' `local` sessions as `elsewhere`.
  std::vector<SessionInfo> sessions(WallTime now);

private:
  std::shared_ptr<const KnownMachines> machines();
  /// Looks for a file without a context that holds this owner's record, and remembers the answer.
  void look_for_old_file(const std::string& key);
  bool is_ours(const std::string& text);
  /// The key of the file, by what is known already.
  [[nodiscard]] std::string file_of(const std::string& key) const;
  bool is_elsewhere(const std::string& file);
  void note_this_machine();

  RecordStore& files_;
  StateDirectory& directory_;
  /// Guards the members below, and is never held while waiting for the disk.
  mutable std::mutex mutex_;
  std::shared_ptr<const KnownMachines> machines_;
  std::set<std::string> in_old_files_;
  /// Keys that are locked or waited for, whose file must not change meanwhile.
  std::set<std::string> in_use_;
  bool noted_ = false;
};

} // namespace holdfast
