#pragma once

#include "actors/kernel/kernel_port.hpp"

#include <deque>

namespace holdfast {

/// Calls the host's end of an operation, which may wait for a disk, away from the actors and one
/// call at a time. It also sends the operation's report, since that must follow the commit or the
/// discard.
class DataPump {
public:
  explicit DataPump(KernelPort& port) : port_(port) {}

  /// Each operation has a `lane` of its own, so that one which is stuck holds up no later one.
  void begin(const OperationRequest& request, UnsentInput input, std::string lane);

  /// Reads the input in the background, to `offset` or a little beyond.
  void read_until(std::uint64_t offset);
  [[nodiscard]] std::uint64_t read_so_far() const { return state_.read; }
  [[nodiscard]] bool read_all() const { return state_.read_all; }
  /// Some of the bytes from `offset` on, which must have been read and not yet forgotten.
  [[nodiscard]] std::string_view input_at(std::uint64_t offset) const;
  void forget_input_before(std::uint64_t offset);

  void write(std::string bytes);
  /// How much more output it is willing to hold.
  [[nodiscard]] std::size_t room() const;

  /// Set once a read or a write has failed.
  [[nodiscard]] const std::optional<OperationFailure>& failure() const { return state_.failure; }

  /// Commits after a success and discards otherwise, and then sends the report. At `give_up` it
  /// reports without waiting any longer.
  void end(OperationEnded report, Time give_up);
  void hurry(Time give_up) { state_.give_up = std::min(state_.give_up, give_up); }
  /// Returns false for the late end of a call that was given up.
  bool on_done(StoreJobDone done);
  void on_time(Time now);
  /// True from `end` until the report has been sent.
  [[nodiscard]] bool ending() const { return state_.report.has_value(); }
  [[nodiscard]] std::optional<Time> next_wake() const;

private:
  enum class Call { read, write, commit, discard };

  /// Shared with the job, which fills it in.
  struct CallResult {
    std::string bytes;
    std::optional<OperationFailure> failure;
  };

  struct CallUnderWay {
    Call call = Call::read;
    std::shared_ptr<CallResult> result;
    std::size_t written = 0;
  };

  /// All that belongs to one operation.
  struct State {
    std::shared_ptr<OperationData> data;
    std::string lane;
    std::optional<CallUnderWay> under_way;
    std::optional<OperationFailure> failure;
    /// The input from `forgotten` to `read`.
    std::deque<std::string> input;
    std::uint64_t forgotten = 0;
    std::uint64_t read = 0;
    std::uint64_t wanted = 0;
    bool read_all = false;
    /// Output that no job has been given yet.
    std::vector<std::string> output;
    std::size_t unwritten = 0;
    std::optional<OperationEnded> report;
    Time give_up;
  };

  void start_next_call();
  void start_last_call();
  void start(Call call, std::function<std::string(OperationData&)> work, std::size_t written = 0);
  void keep_input(std::string bytes);
  void send_report();

  KernelPort& port_;
  StoreJobId last_job_;
  State state_;
};

} // namespace holdfast
