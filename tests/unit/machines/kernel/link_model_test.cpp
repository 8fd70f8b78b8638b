#include "tests/support/properties.hpp"
#include "tests/unit/machines/kernel/link_rig.hpp"

#include <rapidcheck/state.h>

namespace holdfast::fakes {
namespace {

/// What a link must have done so far. Frames are numbered from 1 as they are added.
struct LinkModel {
  Wire wire = Wire::stream;
  std::size_t commands = 1;
  std::uint64_t added = 0;
  std::uint64_t confirmed = 0;
  /// The present command was given the frames after `given_after`, up to `given`.
  std::uint64_t given_after = 0;
  std::uint64_t given = 0;
  /// The last frame that the far side may have, and the same before the present command.
  std::uint64_t handed_over = 0;
  std::uint64_t handed_over_earlier = 0;
  bool greeted = false;
  bool doubted = false;
  bool failed_since_greeting = false;

  void give_all() {
    given = added;
    handed_over = std::max(handed_over, added);
  }

  void next_command(bool failed) {
    ++commands;
    failed_since_greeting |= failed;
    greeted = doubted = false;
    given_after = given = confirmed;
    handed_over_earlier = handed_over;
    if (wire == Wire::files && (!failed_since_greeting || handed_over > confirmed)) {
      give_all();
    }
  }
};

/// Something that happens to a link, followed by a check of the link against the model.
struct LinkStep : rc::state::Command<LinkModel, LinkRig> {
  virtual void change(LinkModel& model) const = 0;
  virtual void act(LinkRig& rig) const = 0;

  void apply(LinkModel& model) const final {
    change(model);
    if (model.wire == Wire::stream && model.greeted && !model.doubted) {
      model.give_all();
    }
  }

  void run(const LinkModel& before, LinkRig& rig) const final {
    const LinkModel model = nextState(before);
    act(rig);
    rig.work();
    if (!rig.link->carries(rig.port.latest().id)) {
      rig.pass(rig.link->next_wake().value() - rig.world.clock);
    }
    RC_ASSERT(rig.port.commands.size() == model.commands);
    RC_ASSERT(rig.link->carries(rig.port.latest().id) && !rig.port.latest().dropped);
    RC_ASSERT(rig.link->greeted() == model.greeted);
    std::uint64_t given = model.given_after;
    for (const Frame& frame : rig.port.latest().frames(Verb::orphan)) {
      ++given;
      RC_ASSERT(frame.cell.value == given);
    }
    RC_ASSERT(given == model.given);
    RC_ASSERT(rig.outbox.empty() == (model.confirmed == model.added));
    RC_ASSERT(rig.outbox.handed_over({model.handed_over}));
    RC_ASSERT(!rig.outbox.handed_over({model.handed_over + 1}));
  }
};

/// A step that needs a kernel which has said `hello`.
struct GreetedStep : LinkStep {
  void checkPreconditions(const LinkModel& model) const override { RC_PRE(model.greeted); }
};

struct AddFrame : LinkStep {
  std::uint64_t number;

  explicit AddFrame(const LinkModel& model) : number(model.added + 1) {}
  void checkPreconditions(const LinkModel& model) const override {
    RC_PRE(number == model.added + 1);
  }
  void change(LinkModel& model) const override { ++model.added; }
  void act(LinkRig& rig) const override { rig.outbox.add({Verb::orphan, {number}}); }
};

struct KernelGreets : LinkStep {
  void change(LinkModel& model) const override {
    model.greeted = true;
    model.failed_since_greeting = false;
  }
  void act(LinkRig& rig) const override { rig.hear({Verb::hello}); }
};

struct KernelConfirms : GreetedStep {
  void change(LinkModel& model) const override {
    model.confirmed = model.given;
    model.doubted = false;
  }
  void act(LinkRig& rig) const override {
    rig.link->ping_soon();
    rig.work();
    if (rig.port.latest().count(Verb::ping) > 0) {
      rig.hear(rig.port.latest().pong());
    }
  }
};

/// The reply ends in good order, which only a polling link expects.
struct ReplyEnds : GreetedStep {
  void change(LinkModel& model) const override { model.next_command(model.wire == Wire::stream); }
  void act(LinkRig& rig) const override {
    rig.hear({Verb::end});
    rig.end();
  }
};

struct ConnectionDrops : LinkStep {
  void change(LinkModel& model) const override { model.next_command(true); }
  void act(LinkRig& rig) const override { RC_ASSERT(rig.end()); }
};

struct ConnectionIsRefused : LinkStep {
  void change(LinkModel& model) const override {
    model.handed_over = model.greeted ? model.handed_over : model.handed_over_earlier;
    model.next_command(true);
  }
  void act(LinkRig& rig) const override { rig.end({.failure = {.never_connected = true}}); }
};

struct KernelFallsSilent : GreetedStep {
  void change(LinkModel& model) const override { model.next_command(true); }
  void act(LinkRig& rig) const override {
    const FakeCommand& command = rig.port.latest();
    rig.pass(LinkRig::stall + limits::poll_wait);
    RC_ASSERT(command.distrusted);
  }
};

struct JobRejects : LinkStep {
  void change(LinkModel& model) const override { model.next_command(true); }
  void act(LinkRig& rig) const override {
    rig.link->reject(rig.world.clock);
    RC_ASSERT(rig.port.latest().dropped);
  }
};

struct JobCloses : LinkStep {
  void change(LinkModel& model) const override { model.next_command(!model.greeted); }
  void act(LinkRig& rig) const override {
    rig.link->close();
    RC_ASSERT(rig.port.latest().dropped);
  }
};

struct LinkRests : GreetedStep {
  void change(LinkModel& model) const override {
    if (model.wire == Wire::stream) {
      model.doubted = true;
    } else {
      model.next_command(false);
    }
  }
  void act(LinkRig& rig) const override { rig.rest_for(limits::idle_link / 2); }
};

void check_against_model(Wire wire) {
  expect_always(
      [wire] {
        LinkRig rig(wire);
        rig.work();
        // Steps that are listed twice are twice as likely, so that a command lives for a while.
        rc::state::check(LinkModel{wire}, rig,
                         rc::state::gen::execOneOfWithArgs<
                             AddFrame, AddFrame, KernelGreets, KernelGreets, KernelConfirms,
                             KernelConfirms, ReplyEnds, ConnectionDrops, ConnectionIsRefused,
                             KernelFallsSilent, JobRejects, JobCloses, LinkRests>());
      },
      100);
}

TEST(LinkModel, AStreamSendsEachUnconfirmedFrameOnceACommandAndOnlyWhileItIsTrusted) {
  check_against_model(Wire::stream);
}

TEST(LinkModel, PollingRepeatsWhatMayHaveArrivedAndGreetsBeforeItSendsMoreAfterAFailure) {
  check_against_model(Wire::files);
}

} // namespace
} // namespace holdfast::fakes
