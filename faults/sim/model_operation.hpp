#pragma once

#include "faults/sim/model_loader.hpp"

namespace holdfast::faults {

/// What an operation needs of the kernel around it.
class OperationHost : public CellHost {
public:
  /// The latest operation no longer keeps the kernel from growing idle.
  virtual void operation_released(std::optional<Duration> idle_timeout) = 0;
  virtual ModelSaver& saver() = 0;
  virtual ModelLoader& loader() = 0;
};

/// One operation as docs/operations.md describes it. It takes any input for whole, where the runner
/// has checksums: the host must hold without them.
class ModelOperation final : public ModelFlow {
public:
  ModelOperation(SimulationState& simulation, OperationHost& host, Variables& variables,
                 std::uint64_t id, OperationOrder order, std::size_t space);

  /// No cell runs any more, so the worker is free.
  void begin();
  void add_input(const Frame& piece);
  void abandon();
  /// Abandons it for a later cell or operation, or for the kernel's end.
  void supersede();

  [[nodiscard]] std::uint64_t id() const { return id_; }
  [[nodiscard]] bool superseded() const { return superseded_; }
  /// True until the host has been sent the outcome, or is taken not to want it.
  [[nodiscard]] bool busy() const { return busy_; }

  [[nodiscard]] std::string_view output_from(std::uint64_t offset) const override;
  void confirm(std::uint64_t offset) override;
  [[nodiscard]] bool wants_input() const override;
  void on_delivered() override { release(); }

private:
  [[nodiscard]] bool has_input() const;
  Truth::Work* work();
  void watch_patience();
  void give_input();
  void perform();
  void load();
  void succeed();
  void fail(std::string_view code);
  void release();

  SimulationState& simulation_;
  OperationHost& host_;
  Variables& variables_;
  std::uint64_t id_;
  OperationOrder order_;
  std::size_t space_;
  /// Its index in `Truth::works`, once the worker has begun.
  std::optional<std::size_t> work_;
  std::string input_;
  std::string output_;
  std::uint64_t confirmed_ = 0;
  bool ordered_ = false;
  bool input_ended_ = false;
  bool busy_ = true;
  bool superseded_ = false;
};

/// The `operated` document of a failure.
std::string operation_error(std::string_view code);

} // namespace holdfast::faults
