#pragma once

#include "faults/sim/simulation_state.hpp"
#include "protocol/schema/record.hpp"

namespace holdfast::faults {

/// The state directory that the simulated hosts share.
class ModelDisk {
public:
  explicit ModelDisk(SimulationState& simulation) : simulation_(simulation) {}

  void fill_until(Duration time) { full_.extend_to(time); }
  void slow_down(Duration access_time, Duration until);
  void heal();
  /// How long an access that begins now takes.
  [[nodiscard]] Duration access_time();

  /// Takes each record back to its last sync, or to any write since.
  void lose_unsynced_writes();
  /// Deletes the directory as `rm -r` does: a host that holds a lock goes on with a file that has
  /// no name.
  void remove_all();
  /// Releases the locks and queue positions of a host that has ended.
  void release_all(HostLife host);
  /// Notes that the host has lost its copy of every record, or only of those of `owner`.
  void forget(HostLife host, const std::optional<std::string>& owner = {});

  [[nodiscard]] std::optional<KernelAddress> recorded_kernel(const Target& target) const;
  [[nodiscard]] std::vector<std::string> leftovers() const;

private:
  friend class ModelStore;

  struct File {
    std::string text;
    /// The texts that a power cut could bring back, from the synced one on.
    std::vector<std::string> earlier;
    HostLife holder;
    HostLife next_in_line;
    /// The host that wrote the file last, and so has all of it in memory.
    HostLife known_to;
  };

  /// A record that was deleted, and that only one host can write again.
  struct Deleted {
    Target target;
    HostLife known_to;
  };

  std::shared_ptr<File>& file_at(const std::string& key);
  void note_new_holder(const std::string& key, const File& file, HostLife host);
  void note_forgotten(const Target& target);

  SimulationState& simulation_;
  std::map<std::string, std::shared_ptr<File>, std::less<>> files_;
  std::map<std::string, Deleted> deleted_;
  /// The records that several hosts have used, and whether a close has ended one since. After a
  /// deletion, a host that missed the close can't tell it from a loss.
  std::map<std::string, bool> shared_;
  std::uint64_t generation_ = 1;
  FaultWindow full_;
  Duration slow_access_{};
  Duration slow_until_{};
};

/// One host's access to the `ModelDisk`.
class ModelStore final : public RecordStore {
public:
  /// `local` is what that backend means on this host.
  ModelStore(ModelDisk& disk, HostLife host, BackendAddress local)
      : disk_(disk), host_(host), local_(std::move(local)) {}

  /// Ignores all later writes. The host has crashed, though its code may run on to the end of a
  /// handler.
  void cut_off() { cut_off_ = true; }

  bool try_lock(const std::string& key) override;
  void unlock(const std::string& key) noexcept override;
  std::string read(const std::string& key) override;
  void write(const std::string& key, std::string_view text) override;
  void sync(const std::string& key) override;
  std::uint64_t generation() override { return disk_.generation_; }
  std::string identity() override { return std::to_string(disk_.generation_); }
  std::string save_spill(std::string_view cell_id, std::string_view /*text*/) override {
    return "spill/" + std::string(cell_id);
  }
  std::vector<std::string> keys(std::string_view prefix) override;
  [[nodiscard]] std::string location(const std::string& key) const override { return key; }

private:
  ModelDisk::File& locked_file(const std::string& key);

  ModelDisk& disk_;
  HostLife host_;
  BackendAddress local_;
  /// The files that it has locked or waits for, which may have been deleted since.
  std::map<std::string, std::shared_ptr<ModelDisk::File>> open_;
  bool cut_off_ = false;
};

} // namespace holdfast::faults
