#pragma once

#include "actors/session/session_machine.hpp"
#include "tests/unit/machines/fake_world.hpp"

namespace holdfast::fakes {

/// A session whose host, kernel actors and callers are played by the test.
struct SessionFixture : testing::Test, SlowStorePort<SessionPort> {
  FakeServices world;
  MemoryStore& store = world.store;
  const std::string key = record_key(box);
  Settings settings{.timeout = 60s};
  std::optional<SessionMachine> session{std::in_place, world, *this, settings, SessionId{1}, box};

  Mailbox<ToHost> host;
  /// To all kernel actors.
  Mailbox<ToKernel> orders;
  std::map<KernelId, KernelPlan> plans;
  std::set<KernelId> living;
  /// The actor that was given the latest job.
  KernelId worker;
  /// Where in `orders` each actor's latest order is, not counting `Leave`.
  std::map<KernelId, std::size_t> latest_orders;
  std::map<CallId, Result> answers;
  std::map<CallId, OperationResult> operated;
  std::set<CallId> cancelled;
  std::string shown;

  bool slots_are_free = true;
  bool store_answers = true;
  std::deque<ToSession> replies;
  std::uint64_t calls = 0;
  std::uint64_t kernels = 0;
  std::uint64_t executions = 0;

  void tell_host(ToHost message) override {
    if (const auto* wanted = std::get_if<SlotWanted>(&message);
        wanted != nullptr && slots_are_free) {
      replies.emplace_back(SlotGranted{wanted->ticket});
    }
    host.messages.push_back(std::move(message));
  }
  void start_kernel_actor(KernelPlan plan) override {
    worker = plan.id;
    living.insert(plan.id);
    plans[plan.id] = std::move(plan);
  }
  void tell_kernel(KernelId kernel, ToKernel message) override {
    if (!std::holds_alternative<Leave>(message)) {
      worker = kernel;
      latest_orders[kernel] = orders.messages.size();
    } else if (living.erase(kernel) > 0) {
      replies.emplace_back(KernelStopped{kernel});
    }
    orders.messages.push_back(std::move(message));
  }
  bool answer(CallId call, const Result& result) override {
    EXPECT_FALSE(answers.contains(call)) << "a second answer";
    return !cancelled.contains(call) && answers.emplace(call, result).second;
  }
  void answer_operation(CallId call, const OperationResult& result) override {
    EXPECT_TRUE(operated.emplace(call, result).second) << "a second answer";
  }
  void show(CallId /*call*/, OutputStream /*stream*/, std::string_view text) override {
    shown += text;
  }

  /// Delivers the message, and whatever the others say at once in reply.
  void send(ToSession message) {
    replies.push_back(std::move(message));
    for (; !replies.empty() && !session->stopped(); replies.pop_front()) {
      session->handle(replies.front());
      if (store_answers) {
        run_store_jobs([this](StoreJobDone done) { session->handle(done); });
      }
    }
  }
  void pass(Duration time) {
    pass_time(world, *session, time, [this] { send(Tick{}); });
  }

  CallId execute(CellRequest request = {}) {
    request.target = box;
    const CallId call{++calls};
    send(Execute{.call = call,
                 .request = shared(std::move(request)),
                 .cell_id = "c" + std::to_string(calls)});
    return call;
  }
  CallId wait(std::optional<Duration> patience = std::nullopt) {
    send(Wait{CallId{++calls}, box, patience});
    return CallId{calls};
  }
  void cancel(CallId call) {
    cancelled.insert(call);
    send(Cancel{call, box});
  }

  /// Ends the worker's job with the message for its kind of job.
  template <class Outcome> void end_job(const Outcome& outcome, Ran ran = Ran::no) {
    const auto end_as = [&]<class Ended>(std::type_identity<Ended> /*kind*/) {
      if constexpr (std::is_constructible_v<decltype(Ended::outcome), Outcome>) {
        Ended ended{worker, outcome};
        if constexpr (std::is_same_v<Ended, CellEnded>) {
          ended.ran = ran;
        }
        send(std::move(ended));
      } else {
        ADD_FAILURE() << "the job can't end with this outcome";
      }
    };
    const ToKernel& job = orders.messages.at(latest_orders.at(worker));
    if (std::holds_alternative<StartKernel>(job)) {
      end_as(std::type_identity<StartEnded>{});
    } else if (std::holds_alternative<DisposeKernels>(job)) {
      end_as(std::type_identity<DisposalEnded>{});
    } else if (std::holds_alternative<InterruptFromAside>(job)) {
      end_as(std::type_identity<InterruptEnded>{});
    } else {
      end_as(std::type_identity<CellEnded>{});
    }
  }
  void kernel_starts(std::vector<std::string> capabilities = {"cwd", "env"}) {
    executions = 0;
    end_job(Hello{.address = ++kernels == 1 ? first_kernel : second_kernel,
                  .capabilities = std::move(capabilities)});
  }
  void cell_prints(const std::string& text = "") {
    send(CellEvents{worker,
                    {{.verb = Verb::started, .offset = ++executions}, whole(Verb::out, text)}});
  }
  void cell_succeeds(const std::string& text = "") {
    cell_prints(text);
    end_job(Finished{Finished::Status::success}, Ran::yes);
  }
  /// Sends a cell, to a new kernel if the session asks for one.
  CallId begin_cell(CellRequest request = {}) {
    const std::size_t starts = orders.count<StartKernel>();
    const CallId call = execute(std::move(request));
    if (orders.count<StartKernel>() > starts) {
      kernel_starts();
    }
    return call;
  }
  Result run_cell(CellRequest request = {}, const std::string& text = "") {
    const CallId call = begin_cell(std::move(request));
    cell_succeeds(text);
    return answers.at(call);
  }
  Result cell_ending_with(const CellOutcome& outcome, Ran ran, CellRequest request = {}) {
    const CallId call = begin_cell(std::move(request));
    end_job(outcome, ran);
    return answers.at(call);
  }
  void kernel_dies_idle() { send(KernelDied{worker, {Cause::oom}}); }

  /// What a host leaves behind when it crashes while its third cell runs.
  [[nodiscard]] Record with_orphan() const {
    return {.target = box,
            .kernel = LiveKernel{.handle = {first_kernel, "python3"}, .executions = 2},
            .cells = {3},
            .cell_id = "0ld",
            .pending = CellNumber{3},
            .busy_until = world.wall_time() + 30s,
            .last_used = world.wall_time()};
  }
  [[nodiscard]] bool holds_slot() const {
    return host.count<SlotWanted>() > host.count<SlotReturned>();
  }
};

} // namespace holdfast::fakes
