#pragma once

#include "protocol/schema/settings.hpp"
#include "protocol/wire/frame.hpp"

namespace holdfast::faults {

/// A stream of output that a host pulls: an operation's, or the whole of a cell's stdout.
class ModelFlow {
public:
  /// An `operated` document.
  struct Outcome {
    std::string document;
    /// It is sent only after this much output.
    std::uint64_t bytes = 0;
  };

  virtual ~ModelFlow() = default;

  /// What can be read from `offset` on.
  [[nodiscard]] virtual std::string_view output_from(std::uint64_t offset) const = 0;
  /// The host has the output up to `offset`.
  virtual void confirm(std::uint64_t offset) = 0;
  /// Whether the worker has been given all the input so far, and more is to come.
  [[nodiscard]] virtual bool wants_input() const { return false; }
  /// A link has been sent the outcome.
  virtual void on_delivered() {}

  /// How much input the worker has been given. Empty before it has begun, and for a cell.
  std::optional<std::uint64_t> taken;
  /// The `taken` that was last sent to any link.
  std::optional<std::uint64_t> replied;
  std::optional<Outcome> outcome;
};

/// What one link has asked for of one flow, and the frames that answer it.
class ModelPull {
public:
  explicit ModelPull(Wire wire) : files_(wire == Wire::files) {}

  void move(const Frame& pull);
  /// Whether some output or the outcome is due.
  [[nodiscard]] bool has_news(const ModelFlow& source) const;
  /// Appends the frames that are due, while `out` stays within `room`.
  void take(ModelFlow& source, std::string& out, std::size_t room);

  /// Null until the kernel knows the flow. A link is owed the end of one that has been superseded.
  ModelFlow* flow = nullptr;

private:
  [[nodiscard]] std::string_view next_piece(const ModelFlow& source) const;
  [[nodiscard]] bool has_ended(const ModelFlow& source) const;

  bool files_;
  /// The header of the next piece.
  Frame next_{.verb = Verb::output};
  std::uint64_t limit_ = 0;
  std::size_t piece_bytes_ = 0;
  std::optional<std::uint64_t> taken_;
  bool raw_ = false;
  bool done_ = false;
};

/// The frame that ends the operation `id`.
Frame operated_frame(std::uint64_t id, std::string document);

} // namespace holdfast::faults
