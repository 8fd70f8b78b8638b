#pragma once

#include "faults/sim/model_flow.hpp"
#include "faults/sim/model_link.hpp"
#include "protocol/wire/documents.hpp"
#include "protocol/wire/frame.hpp"

namespace holdfast::faults {

class ModelKernel;
class ModelMachine;

/// One command on a model machine: reads the host's frames, and prints a kernel's.
class ModelConnection final : public FarEnd {
public:
  /// `made` is an index in `Truth::machines`, on a backend that makes them.
  ModelConnection(ModelMachine& machine, Channel& channel, std::optional<std::size_t> made)
      : machine_(machine), channel_(channel), made_(made) {}

  void receive(std::string_view bytes) override;
  void end_input() override;
  /// That machine has gone. If the command was running on it, it ends without a word.
  void lose_machine(std::size_t made);

  // These are called by the kernel that the command is attached to.
  void note(const Frame& frame);
  void note_document(Verb verb, std::string document);
  void follow(LogPosition position) { follow_ = position; }
  void take_pull(const Frame& pull);
  /// Prints what is ready, if it is time to.
  void pump();
  void close();
  /// Goes on with the `dispose` list, and after it with the command's own work.
  void dispose_next();
  [[nodiscard]] bool aside() const { return opening_.aside; }
  [[nodiscard]] Wire wire() const { return opening_.wire; }
  [[nodiscard]] bool displaceable() const { return opening_.mode != Opening::Mode::once; }

private:
  void gather(std::string_view bytes);
  void read(std::string_view bytes);
  void take(Frame frame);
  void greet_as_another(const ModelKernel& kernel);
  void open(std::string_view document);
  void await_disposal(std::size_t place, Duration since);
  void serve();
  void spawn();
  ModelKernel& start_kernel(bool throwaway);
  void attach(ModelKernel& kernel);
  void report_dead(ModelKernel* kernel);
  void answer(Verb verb, std::string document);
  void take_events(const ModelKernel& kernel, std::size_t room);
  [[nodiscard]] bool behind(const ModelKernel& kernel) const;
  using FlowName = std::pair<CellNumber, std::uint64_t>;
  /// The flow from which `pull` may be answered now, or null.
  ModelFlow* served(const FlowName& name, ModelPull& pull);
  [[nodiscard]] bool flow_is_due();
  void take_flows(std::size_t room);
  [[nodiscard]] bool files_reply_due();
  void pump_after(Duration delay);

  ModelMachine& machine_;
  Channel& channel_;
  std::optional<std::size_t> made_;
  FrameReader reader_;
  DocumentAssembler assembler_;
  Opening opening_;
  ModelKernel* kernel_ = nullptr;
  /// How many kernels of the `dispose` list are done. Empty unless the command is disposing of
  /// them.
  std::optional<std::size_t> disposed_;
  /// Dead kernels whose directories are kept for their last output.
  std::vector<const ModelKernel*> unread_;
  /// What has come after `open`, and has had to wait for the disposals.
  std::vector<Frame> waiting_;
  /// A `files` command reads all of its input before it acts, and sends pongs while that takes
  /// long.
  std::string input_;
  std::optional<Duration> next_pong_;
  bool input_ended_ = false;
  /// The kernel that this command started, if it did.
  ModelKernel* child_ = nullptr;
  LogPosition follow_;
  std::map<FlowName, ModelPull> pulls_;
  std::string output_;
  Duration silent_until_{};
  Duration reply_at_{};
  bool over_ = false;
};

} // namespace holdfast::faults
