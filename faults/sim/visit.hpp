#pragma once

#include "faults/sim/model_link.hpp"
#include "protocol/wire/documents.hpp"
#include "protocol/wire/frame.hpp"

namespace holdfast::faults {

class ModelKernel;
class ModelMachine;

/// One command on a model machine: reads the host's frames, and prints a kernel's.
class Visit final : public FarEnd {
public:
  Visit(ModelMachine& machine, Channel& channel) : machine_(machine), channel_(channel) {}

  void receive(std::string_view bytes) override;
  void end_input() override;

  // From the kernel that it is attached to.
  void note(const Frame& frame);
  void note_document(Verb verb, std::string document);
  void follow(LogPosition position) { follow_ = position; }
  /// Prints what is ready, if it is time to.
  void pump();
  void close();
  [[nodiscard]] Wire wire() const { return opening_.wire; }
  [[nodiscard]] bool displaceable() const { return opening_.mode != Opening::Mode::once; }

private:
  void open(std::string_view document);
  void spawn();
  void attach(ModelKernel& kernel);
  void report_dead(const ModelKernel* kernel);
  void answer(Verb verb, std::string document);
  void take_events(const ModelKernel& kernel);
  [[nodiscard]] bool behind(const ModelKernel& kernel) const;
  [[nodiscard]] bool files_reply_due();
  void pump_after(Duration delay);

  ModelMachine& machine_;
  Channel& channel_;
  FrameReader reader_;
  DocumentAssembler assembler_;
  Opening opening_;
  ModelKernel* kernel_ = nullptr;
  LogPosition follow_;
  std::string output_;
  Duration silent_until_{};
  Duration reply_at_{};
  bool over_ = false;
};

} // namespace holdfast::faults
