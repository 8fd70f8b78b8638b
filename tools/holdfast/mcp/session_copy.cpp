#include "tools/holdfast/mcp/session_copy.hpp"

#include "actors/platform/host_settings.hpp"
#include "actors/platform/operations/operations.hpp"
#include "protocol/base/limits.hpp"
#include "protocol/schema/record.hpp"
#include "protocol/schema/wording.hpp"

#include <utility>

namespace holdfast::cli {
namespace {

std::string session_words(const Owner& owner) {
  return "session '" + printable(owner.name()) + "'";
}

Record stored_record(RecordStore& records, const Target& target) {
  try {
    const std::string text = records.read(record_key(target));
    Record record = text.empty() ? Record{} : parse_record(text);
    return record.closed ? Record{} : record;
  } catch (const RecordError& error) {
    throw StoreError("the record of " + session_words(target.owner) +
                     " can't be used: " + error.what());
  }
}

/// The variables may be in a kernel, or wait in a checkpoint for the next one.
bool holds_variables(const Record& record) {
  const auto& kernel = record.kernel;
  return kernel ? kernel->executions > 0 || kernel->given_values || record.pending ||
                      record.restore_is_due()
                : record.checkpoint.has_value();
}

/// Empty if the copy can go ahead.
std::string objection_to(const SessionCopy::Order& order, RecordStore& records) {
  // The engine explains a loss better than this could.
  if (const Record source = stored_record(records, order.from);
      !holds_variables(source) && !source.unreported.loss) {
    return "there is no such session, or it has no variables. This server's default is " +
           session_words(order.default_session);
  }
  if (!order.replace && holds_variables(stored_record(records, order.to))) {
    return session_words(order.to.owner) +
           " has variables of its own. Leave out copy_from to go on with them, set reset to "
           "replace them, or set new_session";
  }
  return {};
}

SessionCopy::Outcome failed_copy(const Target& source, const std::string& reason) {
  return {true, "The code did not run, and nothing was copied from " + session_words(source.owner) +
                    ": " + reason};
}

SessionCopy::Outcome outcome_of_copy(const Target& source, const OperationAnswer<Loaded>& answer) {
  const std::string earlier =
      answer.loss ? " In " + session_words(source.owner) + ": " + answer.loss->note : "";
  if (const auto& failure = answer.failure) {
    const std::string& reason = failure->message;
    const bool told = !answer.loss || reason.find(answer.loss->note) != std::string::npos;
    return failed_copy(source,
                       told ? reason : reason + (reason.ends_with('.') ? "" : ".") + earlier);
  }
  const std::vector<LostName>& lost = answer.value.lost;
  std::string text =
      "Copied " + describe_names(answer.value.names) + " from " + session_words(source.owner) + '.';
  const std::size_t named = std::min(lost.size(), limits::lost_names_in_note);
  for (std::size_t place = 0; place < named; ++place) {
    text += (place == 0 ? " Left out, so set up again: `" : ", `") + lost[place].name + "` (" +
            lost[place].reason + ')';
  }
  text += named < lost.size() ? ", and " + std::to_string(lost.size() - named) + " more" : "";
  return {false, text + (named > 0 ? "." : "") +
                     " Library options, patches and loggers were not copied." + earlier};
}

} // namespace

void SessionCopy::on_source_free() {
  source_free_ = true;
  check_sessions();
}

void SessionCopy::on_target_free(std::function<void()> done) {
  done_ = std::move(done);
  check_sessions();
}

void SessionCopy::cancel() {
  done_ = nullptr;
  if (asked_) {
    runtime_.engine().cancel(*asked_);
  }
}

std::string SessionCopy::unfinished_text() const {
  return "This code did not run, because the copy from " + session_words(order_.from.owner) +
         " is still under way, or waits for a cell there. It goes on: send the code again to " +
         session_words(order_.to.owner) + ", without copy_from, to wait for it";
}

void SessionCopy::check_sessions() {
  if (!source_free_ || !done_) {
    return;
  }
  RealWorld& world = runtime_.world();
  const auto objection = std::make_shared<std::string>();
  world.state_jobs().run(
      record_key(order_.to),
      [objection, order = order_, &records = world.records()] {
        *objection = objection_to(order, records);
      },
      runtime_.config().settings.connect_timeout,
      [self = shared_from_this(), objection](const StateJobs::Failure& failure) {
        if (failure || !objection->empty()) {
          self->conclude(failed_copy(self->source(), failure ? *failure : *objection));
        } else if (self->done_) {
          self->copy();
        }
      });
}

void SessionCopy::copy() {
  const AllSettings& settings = runtime_.config().settings;
  Operation<Loaded> operation =
      copy_operation(order_.from, order_.to, settings.state_dir.value_or(""));
  try {
    resolve_local_paths(operation.request, settings);
  } catch (const UsageError& error) {
    conclude(failed_copy(source(), error.what()));
    return;
  }
  asked_ = start(runtime_.engine(), std::move(operation),
                 [self = shared_from_this()](const OperationAnswer<Loaded>& answer) {
                   self->conclude(outcome_of_copy(self->source(), answer));
                 });
}

void SessionCopy::conclude(Outcome outcome) {
  asked_.reset();
  outcome_ = std::move(outcome);
  if (const auto done = std::exchange(done_, nullptr)) {
    done();
  }
}

} // namespace holdfast::cli
