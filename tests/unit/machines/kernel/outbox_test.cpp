#include "actors/kernel/outbox.hpp"
#include "tests/support/properties.hpp"
#include "tests/unit/machines/kernel/fake_kernel_port.hpp"

#include <rapidcheck/state.h>

namespace holdfast::fakes {
namespace {

/// Frames are numbered from 1 as they are added, so a few counts describe an outbox.
struct OutboxModel {
  std::uint64_t added = 0;
  std::uint64_t confirmed = 0;
  /// By the present command.
  std::uint64_t taken = 0;
  std::uint64_t handed_over = 0;
  std::uint64_t handed_over_earlier = 0;
};

struct OutboxCommand : rc::state::Command<OutboxModel, Outbox> {
  enum Kind : std::size_t { add, take, confirm, rewind, retract, clear, kinds };
  std::size_t kind = below(3) == 0 ? add : below(kinds);
  std::uint64_t count = below(4);

  void apply(OutboxModel& model) const override {
    if (kind == add) {
      ++model.added;
    } else if (kind == take && count > 0 && model.taken < model.added) {
      model.taken = std::min(model.added, model.taken + count);
      model.handed_over = std::max(model.handed_over, model.taken);
    } else if (kind == confirm) {
      model.confirmed = std::min(model.taken, model.confirmed + count);
    } else if (kind == rewind) {
      model.taken = model.confirmed;
      model.handed_over_earlier = model.handed_over;
    } else if (kind == retract) {
      model.handed_over = model.handed_over_earlier;
    } else if (kind == clear) {
      model.taken = model.confirmed = model.added;
    }
  }

  void run(const OutboxModel& before, Outbox& outbox) const override {
    const OutboxModel after = nextState(before);
    if (kind == add) {
      RC_ASSERT(outbox.add({Verb::orphan, {after.added}}).value == after.added);
    } else if (kind == take) {
      std::string expected;
      for (std::uint64_t number = before.taken + 1; number <= after.taken; ++number) {
        append_frame(expected, {Verb::orphan, {number}});
      }
      std::string given;
      outbox.take(given, expected.size());
      RC_ASSERT(given == expected);
    } else if (kind == confirm) {
      outbox.confirm(before.confirmed + count);
    } else {
      (outbox.*(kind == rewind    ? &Outbox::rewind
                : kind == retract ? &Outbox::retract
                                  : &Outbox::clear))();
    }
    RC_ASSERT(outbox.empty() == (after.confirmed == after.added));
    RC_ASSERT(outbox.has_untaken() == (after.taken < after.added));
    RC_ASSERT(outbox.exposed() == (after.confirmed < std::min(after.added, after.handed_over)));
    for (std::uint64_t mark = 1; mark <= after.added; ++mark) {
      RC_ASSERT(outbox.handed_over({mark}) == (mark <= after.handed_over));
      RC_ASSERT(outbox.handed_over_earlier({mark}) == (mark <= after.handed_over_earlier));
    }
  }

  void show(std::ostream& out) const override {
    out << std::array{"add", "take", "confirm", "rewind", "retract", "clear"}.at(kind) << ' '
        << count;
  }
};

TEST(Outbox, GivesEachCommandWhatIsUnconfirmedAndKnowsWhatMayHaveArrived) {
  expect_always(
      [] {
        Outbox outbox;
        rc::state::check(OutboxModel{}, outbox, rc::state::gen::execOneOfWithArgs<OutboxCommand>());
      },
      30);
}

std::vector<std::uint64_t> pings_in(const std::string& bytes) {
  std::vector<std::uint64_t> marks;
  for (const Frame& ping : FakeCommand{.bytes = bytes}.frames(Verb::ping)) {
    marks.push_back(ping.index);
  }
  return marks;
}

TEST(Outbox, PingsAfterEachFullPieceSoThatASlowUploadShowsProgress) {
  Outbox outbox;
  const auto last =
      outbox.add_document({Verb::cell}, std::string(2 * limits::piece_bytes + 1, 'x'));
  std::string bytes;
  outbox.take(bytes, std::string::npos);
  EXPECT_EQ(last.value, 3);
  EXPECT_THAT(pings_in(bytes), ElementsAre(1, 2));

  outbox.rewind();
  bytes.clear();
  outbox.append_ping(bytes);
  EXPECT_THAT(pings_in(bytes), ElementsAre(0)) << "a new command has been given nothing";
}

TEST(Outbox, AnInterruptCarriesItsGraceIfItHasOne) {
  Outbox outbox;
  outbox.add_interrupt({4}, 9, 2s);
  outbox.add_interrupt({4}, 10, std::nullopt);
  std::string bytes;
  outbox.take(bytes, std::string::npos);
  EXPECT_THAT(frames_in(bytes), ElementsAre(whole(Verb::interrupt, "2000000000e-9", 4, 9),
                                            whole(Verb::interrupt, "", 4, 10)));
}

} // namespace
} // namespace holdfast::fakes
