#pragma once

#include "actors/kernel/answer_reader.hpp"
#include "actors/kernel/job_context.hpp"
#include "actors/kernel/outage.hpp"

#include <utility>

namespace holdfast {

/// Whether something that the far side said fits the job. Nonsense costs the command, not the job:
/// the link starts another command.
enum class Reading { understood, nonsense };

/// One order of the session, from its arrival to its report. This class does what all kinds of job
/// share: it keeps the link working through failures until the `Outage` says to give up.
///
/// To add a kind, derive from `JobEndingWith`, list the class in `KernelMachine::Jobs`, and begin
/// it there when its order arrives.
class Job {
public:
  Job(const Job&) = delete;
  Job& operator=(const Job&) = delete;
  virtual ~Job() = default;

  /// Does what is due. The machine calls it after every message.
  void pursue(Time now);
  [[nodiscard]] virtual Time next_wake() const { return outage_.next_wake(engaged()); }
  [[nodiscard]] std::string waiting_for() const;
  /// Empty for a job that follows no cell.
  [[nodiscard]] const std::string& cell_id() const { return cell_id_; }
  /// The host is leaving. Unless a kind of job knows better, it goes on until `by`.
  virtual void leave(Time by) { outage_.hurry(by); }

  // What the far side says. A job overrides those that concern it.

  virtual void on_hello(Hello /*hello*/) {}
  virtual void on_remains(Remains /*remains*/) {}
  virtual Reading on_gone(Gone /*gone*/) { return Reading::nonsense; }
  virtual Reading on_cannot(Refusal /*refusal*/) { return Reading::nonsense; }
  /// An event, or a verb that carries no document.
  virtual Reading on_frame(Frame /*frame*/) { return Reading::understood; }
  /// Follows each batch of frames, so that a job can pass them on in one message.
  virtual void flush() {}

  // What happens to the link's present command.

  void queue_moved();
  /// Bytes are arriving, so the link is slow at worst, and the job's patience starts again.
  void made_progress();
  void command_failed(const CommandEnded& end);
  /// The far side answered `failed`, which trying again would not change.
  void command_refused(std::string reason);
  void link_failed(TransportFailure failure);
  void link_restored();

protected:
  Job(JobContext& context, Outage::Terms terms, std::string cell_id = {})
      : context_(context), outage_(terms), cell_id_(std::move(cell_id)) {}

  /// Calls `JobContext::work_link` with what this job needs.
  virtual void work_link(Time now) = 0;
  /// Ends the job if it waited only for the outbox to empty, and returns whether it did.
  virtual bool end_if_delivered() { return false; }
  /// The command has failed, and whatever was on its way through it is lost.
  virtual void on_link_failed() {}
  /// Ends the job, whose time has run out, or has it take a last step within a new deadline.
  virtual void give_up() = 0;
  /// See `Outage::judge`.
  [[nodiscard]] virtual bool engaged() const { return false; }
  /// Completes "waiting for ...".
  [[nodiscard]] virtual std::string goal() const = 0;

  /// The link's latest failure, or else that no answer came in time.
  [[nodiscard]] Unreached unreached() const;
  /// Set if the link failed because the machine has gone, and Holdfast can make another.
  [[nodiscard]] std::optional<Gone> gone_with_machine() const;
  /// Whether bytes have arrived within the time that counts as a stall.
  [[nodiscard]] bool link_is_only_slow() const;
  void note(std::string_view what, Facts facts = {}) const;
  [[nodiscard]] Time now() const { return context_.services.now(); }
  [[nodiscard]] JobContext& context() const { return context_; }
  [[nodiscard]] Link& link() const { return *context_.link; }
  [[nodiscard]] Outbox& outbox() const { return context_.outbox; }
  [[nodiscard]] Outage& outage() { return outage_; }

private:
  JobContext& context_;
  Outage outage_;
  std::string cell_id_;
  std::optional<Time> last_progress_;
  int failures_ = 0;
};

/// A job that can end only with the message `Ended`, and so only in that message's outcomes.
template <class Ended> class JobEndingWith : public Job {
public:
  /// Set once the job has ended.
  std::optional<Ended>& report() { return report_; }

protected:
  using Job::Job;

  /// `rest` are the members of `Ended` that follow its outcome.
  template <class... Rest> void end(decltype(Ended::outcome) outcome, Rest... rest) {
    report_ = Ended{context().plan.id, std::move(outcome), rest...};
  }

  void give_up() override {
    note("link_given_up");
    link().close();
    end(unreached());
  }

private:
  std::optional<Ended> report_;
};

} // namespace holdfast
