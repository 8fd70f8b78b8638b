#pragma once

#include "faults/sim/model_cell.hpp"
#include "protocol/wire/documents.hpp"

#include <list>
#include <set>

namespace holdfast::faults {

class ModelMachine;
class Visit;

/// A supervisor and its worker, as docs/wire.md describes them. It lasts as long as the run.
class ModelKernel final : public CellHost {
public:
  ModelKernel(ModelMachine& machine, const Target& target, KernelAddress address, bool throwaway,
              Duration claim);

  [[nodiscard]] const KernelAddress& address() const { return address_; }
  [[nodiscard]] const Truth::Namespace& space() const { return universe_.truth.namespaces[space_]; }
  [[nodiscard]] bool alive() const { return !space().died; }
  [[nodiscard]] const ModelCell* latest_cell() const;
  [[nodiscard]] CellNumber fence() const { return fence_; }
  /// The `gone` document. `witnessed` is for a link that was attached when it died.
  [[nodiscard]] std::string gone_document(bool witnessed) const;
  /// Whether it left its last log on disk.
  [[nodiscard]] bool left_log() const { return left_log_; }

  void attach(Visit& visit);
  void detach(Visit& visit);
  void take(Visit& visit, Frame frame);

  /// The supervisor sees it happen, and says why.
  void die(std::string_view cause) override;
  /// The supervisor goes too, and says nothing.
  void vanish(std::string_view cause);
  void expire_if_idle();

private:
  void later(Duration delay, std::function<void()> job) override;
  void report(std::string_view what, std::optional<StepIndex> step) override;
  void log_grew() override;
  void cell_ended() override;

  void take_piece(Visit& visit, const Frame& piece);
  void take_reply(const Frame& piece);
  void start_cell(CellNumber number, std::string_view document);
  void refuse(Visit& visit, CellNumber number);
  void idle_after(std::optional<Duration> time);
  void record_death(std::string_view cause);
  [[nodiscard]] std::string hello_document() const;
  [[nodiscard]] bool busy() const { return !cells_.empty() && cells_.back().running(); }

  ModelMachine& machine_;
  Universe& universe_;
  KernelAddress address_;
  std::size_t space_;
  ModelCell::Variables variables_;
  std::list<ModelCell> cells_;
  CellNumber fence_;
  std::set<CellNumber> refused_;
  std::map<CellNumber, std::string> partial_cells_;
  std::map<std::uint64_t, std::string> partial_replies_;
  std::vector<Visit*> visits_;
  std::optional<Duration> idle_at_;
  bool pump_pending_ = false;
  bool left_log_ = false;
};

} // namespace holdfast::faults
