#include "actors/session/call_queue.hpp"
#include "tests/support/properties.hpp"
#include "tests/unit/machines/fake_world.hpp"

#include <rapidcheck/state.h>

namespace holdfast::fakes {
namespace {

/// What the queue should hold. Times are whole seconds.
struct QueueModel {
  enum class Kind { cell, wait, close, put_back };
  /// A call, and when its patience ends.
  using Caller = std::pair<std::uint64_t, std::optional<int>>;

  struct Entry {
    Kind kind = Kind::cell;
    /// The call that sent the cell, or the id of the close.
    std::uint64_t id = 0;
    std::vector<Caller> callers;

    [[nodiscard]] bool has_result() const { return kind == Kind::cell || kind == Kind::wait; }
    friend bool operator==(const Entry&, const Entry&) = default;
  };

  std::vector<Entry> entries;
  std::uint64_t next_id = 1;
  int now = 0;

  [[nodiscard]] Caller new_caller(std::optional<int> patience) const {
    return {next_id, patience ? std::optional(now + *patience) : std::nullopt};
  }
};

using QueueEntry = QueueModel::Entry;
using EntryKind = QueueModel::Kind;

Time at_second(int second) {
  return Time{} + std::chrono::seconds{second};
}

Waiter waiter_for(const QueueModel::Caller& caller) {
  return {CallId{caller.first},
          caller.second ? std::optional(at_second(*caller.second)) : std::nullopt};
}

std::vector<QueueModel::Caller> callers_in(const Waiters& waiters) {
  std::vector<QueueModel::Caller> callers;
  for (const auto& [call, ends] : waiters) {
    callers.emplace_back(static_cast<std::uint64_t>(call),
                         ends ? std::optional<int>((*ends - Time{}) / 1s) : std::nullopt);
  }
  return callers;
}

QueueEntry entry_for(const QueuedCall& call) {
  QueueEntry entry{.callers = callers_in(call.waiters)};
  if (const auto* close = std::get_if<CloseCall>(&call.work)) {
    entry.kind = EntryKind::close;
    entry.id = close->close.value;
  } else if (call.cell() != nullptr) {
    entry.id = static_cast<std::uint64_t>(call.cell()->call);
  } else {
    entry.kind =
        std::holds_alternative<WaitCall>(call.work) ? EntryKind::wait : EntryKind::put_back;
  }
  return entry;
}

std::optional<int> some_patience() {
  const int seconds = static_cast<int>(below(5));
  return seconds == 4 ? std::nullopt : std::optional(seconds);
}

/// Does one thing to the queue, and then compares all that it holds with the model.
struct QueueCommand : rc::state::Command<QueueModel, CallQueue> {
  virtual void act(const QueueModel& before, CallQueue& queue) const = 0;

  void run(const QueueModel& before, CallQueue& queue) const final {
    act(before, queue);
    const std::vector<QueueEntry> wanted = nextState(before).entries;
    std::optional<Time> first_patience_end;
    CallQueue copy = queue;
    RC_ASSERT(queue.size() == wanted.size());
    for (const QueueEntry& entry : wanted) {
      RC_ASSERT((entry_for(copy.pop()) == entry));
      for (const auto& caller : entry.callers) {
        first_patience_end = earliest(first_patience_end, waiter_for(caller).patience_ends);
      }
    }
    RC_ASSERT((queue.first_patience_end() == first_patience_end));
    RC_ASSERT(queue.close_is_next() == (!wanted.empty() && wanted[0].kind == EntryKind::close));
    RC_ASSERT(queue.close_is_last() == (!wanted.empty() && wanted.back().kind == EntryKind::close));
  }
};

struct QueueACell : QueueCommand {
  std::optional<int> patience = some_patience();

  void apply(QueueModel& model) const override {
    model.entries.push_back({EntryKind::cell, model.next_id, {model.new_caller(patience)}});
    ++model.next_id;
  }
  void act(const QueueModel& before, CallQueue& queue) const override {
    QueuedCall call{CellCall{{CallId{before.next_id}, shared({})}}};
    call.waiters.add(waiter_for(before.new_caller(patience)));
    RC_ASSERT(!queue.refusal({}).has_value());
    queue.push(std::move(call));
  }
};

struct QueueAWait : QueueCommand {
  std::optional<int> patience = some_patience();

  void apply(QueueModel& model) const override {
    if (model.entries.empty() || !model.entries.back().has_result()) {
      model.entries.push_back({EntryKind::wait});
    }
    model.entries.back().callers.push_back(model.new_caller(patience));
    ++model.next_id;
  }
  void act(const QueueModel& before, CallQueue& queue) const override {
    queue.add_waiter(waiter_for(before.new_caller(patience)));
  }
};

struct QueueAPutBack : QueueCommand {
  void apply(QueueModel& model) const override {
    model.entries.insert(model.entries.begin(), QueueEntry{EntryKind::put_back});
  }
  void act(const QueueModel& /*before*/, CallQueue& queue) const override {
    queue.push_put_back({.reset = true});
  }
};

struct QueueAClose : QueueCommand {
  static bool is_close(const QueueEntry& entry) { return entry.kind == EntryKind::close; }

  void apply(QueueModel& model) const override {
    std::erase_if(model.entries, std::not_fn(is_close));
    model.entries.push_back({EntryKind::close, model.next_id++});
  }
  void act(const QueueModel& before, CallQueue& queue) const override {
    std::vector<QueueEntry> displaced;
    for (const QueuedCall& call : queue.push_close({before.next_id})) {
      displaced.push_back(entry_for(call));
    }
    std::vector<QueueEntry> wanted = before.entries;
    std::erase_if(wanted, is_close);
    RC_ASSERT((displaced == wanted));
  }
};

struct CancelARecentCall : QueueCommand {
  std::uint64_t age = below(5);

  /// Returns the cell that the cancel takes out of the queue, if any.
  std::optional<QueueEntry> cancel(QueueModel& model) const {
    const std::uint64_t call = model.next_id - age;
    for (auto entry = model.entries.begin(); entry != model.entries.end(); ++entry) {
      const auto is_it = [call](const auto& caller) { return caller.first == call; };
      if (std::erase_if(entry->callers, is_it) > 0 && entry->id == call) {
        const QueueEntry cell = *entry;
        model.entries.erase(entry);
        return cell;
      }
    }
    return std::nullopt;
  }
  void apply(QueueModel& model) const override { cancel(model); }
  void act(const QueueModel& before, CallQueue& queue) const override {
    QueueModel model = before;
    const auto cell = queue.cancel(CallId{before.next_id - age});
    RC_ASSERT(((cell ? std::optional(entry_for(*cell)) : std::nullopt) == cancel(model)));
  }
};

struct TakeTheNextCall : QueueCommand {
  void checkPreconditions(const QueueModel& model) const override {
    RC_PRE(!model.entries.empty());
  }
  void apply(QueueModel& model) const override { model.entries.erase(model.entries.begin()); }
  void act(const QueueModel& before, CallQueue& queue) const override {
    RC_ASSERT((entry_for(queue.pop()) == before.entries.front()));
  }
};

struct LetASecondPass : QueueCommand {
  /// The cell that they wait for, or zero, and the callers whose patience has ended.
  using Impatient = std::vector<std::pair<std::uint64_t, std::vector<QueueModel::Caller>>>;

  static Impatient pass(QueueModel& model) {
    ++model.now;
    Impatient all;
    for (QueueEntry& entry : model.entries) {
      std::vector<QueueModel::Caller> impatient;
      for (const auto& caller : std::exchange(entry.callers, {})) {
        (caller.second && *caller.second <= model.now ? impatient : entry.callers)
            .push_back(caller);
      }
      if (!impatient.empty()) {
        all.emplace_back(entry.id, impatient);
      }
    }
    return all;
  }
  void apply(QueueModel& model) const override { pass(model); }
  void act(const QueueModel& before, CallQueue& queue) const override {
    Impatient found;
    for (const auto& [cell, waiters] : queue.take_impatient(at_second(before.now + 1))) {
      found.emplace_back(cell != nullptr ? static_cast<std::uint64_t>(cell->call) : 0,
                         callers_in(waiters));
    }
    QueueModel model = before;
    RC_ASSERT((found == pass(model)));
  }
};

struct PrepareToLeave : QueueCommand {
  void apply(QueueModel& model) const override {
    std::erase_if(model.entries, [](const QueueEntry& entry) { return entry.has_result(); });
  }
  void act(const QueueModel& /*before*/, CallQueue& queue) const override {
    queue.drop_all_but_upkeep();
  }
};

TEST(QueueOfCalls, MatchesItsModelThroughAnySequenceOfCalls) {
  expect_always(
      [] {
        CallQueue queue;
        rc::state::check(
            QueueModel{}, queue,
            rc::state::gen::execOneOfWithArgs<QueueACell, QueueACell, QueueAWait, QueueAPutBack,
                                              QueueAClose, CancelARecentCall, TakeTheNextCall,
                                              LetASecondPass, PrepareToLeave>());
      },
      100);
}

TEST(QueueOfCalls, CountsCodeAndEveryPartOfAToolAgainstItsLimitOfBytes) {
  CallQueue queue;
  const auto large = shared({.code = std::string(limits::mib, 'x')});
  for (std::size_t bytes = limits::mib; bytes < limits::queued_bytes; bytes += limits::mib) {
    queue.push({CellCall{{CallId{1}, large}}});
  }
  queue.push_put_back({});
  CellRequest last{.code = std::string(limits::mib - 4, 'x'), .tools = {{"t", "d", "{}"}}};
  EXPECT_EQ(queue.refusal(last), std::nullopt);
  last.code += 'x';
  EXPECT_THAT(queue.refusal(last).value_or(""), HasSubstr("MiB of code and tools"));
}

} // namespace
} // namespace holdfast::fakes
