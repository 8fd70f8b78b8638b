#pragma once

#include "faults/sim/model_operation.hpp"
#include "protocol/wire/documents.hpp"

#include <list>
#include <set>

namespace holdfast::faults {

class ModelMachine;
class ModelConnection;

/// A supervisor and its worker, as docs/wire.md describes them. It lasts as long as the run.
class ModelKernel final : public OperationHost {
public:
  ModelKernel(ModelMachine& machine, const Target& target, KernelAddress address, bool throwaway,
              const SpawnOptions& spawn_options, std::optional<std::size_t> made);

  [[nodiscard]] const KernelAddress& address() const { return address_; }
  [[nodiscard]] const Truth::Namespace& space() const {
    return simulation_.truth.namespaces[space_];
  }
  [[nodiscard]] std::size_t space_number() const { return space_; }
  [[nodiscard]] Duration death_date() const { return death_date_; }
  [[nodiscard]] bool alive() const { return !space().died; }
  [[nodiscard]] const ModelCell* latest_cell() const;
  ModelCell* latest_cell() { return cells_.empty() ? nullptr : &cells_.back(); }
  [[nodiscard]] std::string hello_document(const Incarnation& incarnation) const;
  /// How many bytes a reply from a dead kernel's saved log may hold. The limit halves each time
  /// that the same `index` is asked for again.
  std::size_t room_in_saved_log(std::uint64_t index);
  [[nodiscard]] CellNumber fence() const { return fence_; }
  /// Whether it has been sent a cell or an operation.
  [[nodiscard]] bool used() const { return !cells_.empty() || operation_serial_ > 0; }
  [[nodiscard]] bool leaving() const { return !leaving_.empty(); }
  [[nodiscard]] bool attached() const { return !connections_.empty(); }
  /// The flow that frames with this `CELL` and `INDEX` are about, or null.
  ModelFlow* flow(CellNumber cell, std::uint64_t index);
  /// The `gone` document. `was_attached` is for a link that was attached when it died.
  [[nodiscard]] std::string gone_document(bool was_attached) const;
  /// Whether it left its last log on disk.
  [[nodiscard]] bool left_log() const { return left_log_; }

  /// What it printed since its last cell, as far as that is on disk.
  [[nodiscard]] const std::string& saved_output() const { return saved_background_; }

  /// Takes `text` as printed by a job, or by a predecessor.
  void print_in_background(const std::string& text);
  void attach(ModelConnection& connection);
  void detach(ModelConnection& connection);
  void take(ModelConnection& connection, Frame frame);

  /// Begins an orderly end for a command, which is woken when that is over.
  void dispose(ModelConnection& connection, bool keep_output);
  /// Begins an orderly end, which lasts as long as the exit handlers do, within its limit.
  void leave(std::string_view cause);
  /// Kills the worker. The supervisor survives to record the cause.
  void die(std::string_view cause) override;
  /// Kills the worker and the supervisor, so that nothing records the cause.
  void vanish(std::string_view cause);
  void expire_if_idle();

private:
  void later(Duration delay, std::function<void()> job) override;
  void report(std::string_view what, std::optional<StepIndex> step) override;
  void log_grew() override;
  [[nodiscard]] Duration heard_at() const override { return heard_at_; }
  void cell_ended() override;
  void operation_released(std::optional<Duration> idle_timeout) override;
  ModelSaver& saver() override { return saver_; }
  ModelLoader& loader() override { return loader_; }
  void start_job(const Action& job) override;
  bool misbehaves(Fault::Kind kind) override;

  void take_pack(const Frame& piece);
  void require_packs(const CellOrder& order, bool serves_tools) const;
  void await_upload();
  void take_piece(ModelConnection& connection, const Frame& piece);
  void take_reply(const Frame& piece);
  void take_flow_frame(ModelConnection& connection, const Frame& frame);
  void take_operate(ModelConnection& connection, const Frame& piece);
  /// The latest operation, unless it has been superseded.
  ModelOperation* operation();
  void supersede_operation();
  void start_cell(CellNumber number, std::string_view document, Wire wire);
  void refuse(ModelConnection& connection, CellNumber number);
  void idle_after(std::optional<Duration> time);
  void record_death(std::string_view cause);
  [[nodiscard]] bool busy() const { return !cells_.empty() && cells_.back().running(); }

  ModelMachine& machine_;
  SimulationState& simulation_;
  KernelAddress address_;
  std::size_t space_;
  Variables variables_;
  ModelSaver saver_{machine_, *this, variables_, address_.incarnation.text, space_};
  ModelLoader loader_{machine_, *this, variables_, saver_, space_};
  std::list<ModelCell> cells_;
  std::list<ModelOperation> operations_;
  std::uint64_t operation_serial_ = 0;
  std::map<std::uint64_t, std::string> partial_operations_;
  Duration heard_at_{};
  CellNumber fence_;
  std::set<CellNumber> refused_;
  std::map<CellNumber, std::string> partial_cells_;
  std::map<std::uint64_t, std::string> partial_replies_;
  std::vector<ModelConnection*> connections_;
  std::optional<Duration> idle_at_;
  std::optional<Duration> idle_limit_;
  Duration death_date_{};
  std::optional<std::uint64_t> saved_log_asked_from_;
  std::size_t saved_log_room_ = files_reply_bytes;
  std::size_t working_jobs_ = 0;
  std::string directory_;
  /// Where it began, which its greeting names.
  std::string start_directory_ = directory_.empty() ? "/" : directory_;
  std::map<std::uint64_t, std::string> partial_packs_;
  std::set<std::string> packs_;
  std::string background_;
  std::string saved_background_;
  /// The cause of an orderly end that has begun.
  std::string_view leaving_;
  std::vector<ModelConnection*> disposers_;
  bool discards_output_ = false;
  /// This kernel imitates a later release, and sends events that the host does not know.
  bool newer_than_host_ = false;
  bool pump_pending_ = false;
  bool left_log_ = false;
};

} // namespace holdfast::faults
