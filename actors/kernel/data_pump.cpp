#include "actors/kernel/data_pump.hpp"

#include "protocol/base/limits.hpp"

#include <utility>

namespace holdfast {

void DataPump::begin(const OperationRequest& request, UnsentInput input, std::string lane) {
  state_ = {.data = request.data,
            .lane = std::move(lane),
            .read_all = input.complete || !request.has_input};
  if (!input.bytes.empty()) {
    keep_input(std::move(input.bytes));
  }
}

void DataPump::keep_input(std::string bytes) {
  state_.read += bytes.size();
  state_.input.push_back(std::move(bytes));
}

void DataPump::read_until(std::uint64_t offset) {
  state_.wanted = offset;
  start_next_call();
}

std::string_view DataPump::input_at(std::uint64_t offset) const {
  std::uint64_t skip = offset - state_.forgotten;
  auto chunk = state_.input.begin();
  for (; skip >= chunk->size(); ++chunk) {
    skip -= chunk->size();
  }
  return std::string_view(*chunk).substr(skip);
}

void DataPump::forget_input_before(std::uint64_t offset) {
  auto& input = state_.input;
  for (; !input.empty() && state_.forgotten + input.front().size() <= offset; input.pop_front()) {
    state_.forgotten += input.front().size();
  }
}

void DataPump::write(std::string bytes) {
  state_.unwritten += bytes.size();
  state_.output.push_back(std::move(bytes));
  start_next_call();
}

std::size_t DataPump::room() const {
  return limits::held_output_bytes - std::min(limits::held_output_bytes, state_.unwritten);
}

void DataPump::end(OperationEnded report, Time give_up) {
  state_.report = std::move(report);
  state_.give_up = give_up;
  start_next_call();
}

void DataPump::start_next_call() {
  if (state_.under_way) {
    return;
  }
  const bool succeeded = ending() && std::holds_alternative<OperationDone>(state_.report->outcome);
  if (!state_.failure && !state_.output.empty() && (succeeded || !ending())) {
    auto write_all = [pieces = std::exchange(state_.output, {})](OperationData& data) {
      for (const std::string& piece : pieces) {
        data.write(piece);
      }
      return std::string{};
    };
    start(Call::write, std::move(write_all), state_.unwritten);
  } else if (ending()) {
    start_last_call();
  } else if (!state_.failure && !state_.read_all && state_.read < state_.wanted) {
    start(Call::read, [](OperationData& data) { return data.read(limits::input_read_bytes); });
  }
}

void DataPump::start_last_call() {
  OperationEnded& report = *state_.report;
  const bool kernel_was_dead =
      std::holds_alternative<Gone>(report.outcome) && report.ran == Ran::no;
  if (state_.failure && !std::holds_alternative<Gone>(report.outcome)) {
    report.outcome = *state_.failure;
  }
  if (kernel_was_dead && !state_.failure) {
    report.unsent = {.complete = state_.read_all};
    for (const std::string& chunk : state_.input) {
      report.unsent->bytes += chunk;
    }
    send_report();
  } else if (std::holds_alternative<OperationDone>(report.outcome)) {
    start(Call::commit, [](OperationData& data) {
      data.commit();
      return std::string{};
    });
  } else {
    start(Call::discard, [](OperationData& data) {
      data.discard();
      return std::string{};
    });
  }
}

void DataPump::start(Call call, std::function<std::string(OperationData&)> work,
                     std::size_t written) {
  const auto result = std::make_shared<CallResult>();
  state_.under_way = {call, result, written};
  port_.run_store_job(
      state_.lane,
      [data = state_.data, work = std::move(work), result] {
        try {
          result->bytes = work(*data);
        } catch (const OperationDataError& error) {
          result->failure = {error.code(), error.what()};
        } catch (const std::exception& error) {
          result->failure = {"io_error", error.what()};
        }
      },
      StoreJobDone{last_job_.advance()});
}

bool DataPump::on_done(StoreJobDone done) {
  if (!state_.under_way || done.job != last_job_) {
    return false;
  }
  const auto [call, result, written] = *std::exchange(state_.under_way, std::nullopt);
  state_.unwritten -= written;
  if (call == Call::discard || (call == Call::commit && !result->failure)) {
    send_report();
    return true;
  }
  if (result->failure) {
    state_.failure = std::move(result->failure);
  } else if (call == Call::read && result->bytes.empty()) {
    state_.read_all = true;
  } else if (call == Call::read) {
    keep_input(std::move(result->bytes));
  }
  start_next_call();
  return true;
}

void DataPump::on_time(Time now) {
  if (!ending() || now < state_.give_up) {
    return;
  }
  const Call stuck = state_.under_way->call;
  if (stuck != Call::discard) {
    port_.run_store_job(
        state_.lane,
        [data = state_.data, stuck, result = state_.under_way->result] {
          if (stuck != Call::commit || result->failure) {
            data->discard();
          }
        },
        std::nullopt);
  }
  if (std::holds_alternative<OperationDone>(state_.report->outcome)) {
    state_.report->outcome = OperationFailure{
        "timeout",
        stuck == Call::commit
            ? "This machine's disk did not answer in time. The copy may yet appear, whole"
            : "This machine's disk did not answer in time"};
  }
  send_report();
}

std::optional<Time> DataPump::next_wake() const {
  return ending() ? std::optional(state_.give_up) : std::nullopt;
}

void DataPump::send_report() {
  port_.tell_session(std::move(*std::exchange(state_, {}).report));
}

} // namespace holdfast
