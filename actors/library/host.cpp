#include "actors/library/relays.hpp"
#include "actors/library/translation.hpp"
#include "actors/real/host_settings.hpp"
#include "actors/real/log.hpp"

#include <holdfast/holdfast.hpp>

namespace holdfast_v1 {
namespace {

/// Users can catch only the public type.
template <class Work> auto with_public_errors(const Work& work) {
  try {
    return work();
  } catch (const std::runtime_error& error) {
    throw Error(error.what());
  }
}

/// Has the host's thread call `start` with the engine and the answer to give.
template <class Value, class Start> Value ask(const Threads& threads, Start start) {
  auto answer = std::make_shared<Answer<Value>>();
  auto future = answer->future();
  threads.host->post(
      [start, answer = std::move(answer)](holdfast::Engine& engine) { start(engine, answer); });
  return future.get();
}

} // namespace

struct Session::State {
  Threads threads;
  std::shared_ptr<const holdfast::AllSettings> settings;
  holdfast::Target target;
};

Session::Session(std::shared_ptr<const State> state) : state_(std::move(state)) {}

Result Session::execute(std::string code, CellOptions options) const {
  return execute_async(std::move(code), std::move(options)).get();
}

std::future<Result> Session::execute_async(std::string code, CellOptions options) const {
  auto request = with_public_errors(
      [&] { return read_cell(state_->target, std::move(code), options, *state_->settings); });
  auto answer = std::make_shared<Answer<Result>>();
  auto future = answer->future();
  auto caller = relay_cell(state_->threads, std::move(options), std::move(answer));
  state_->threads.host->post(
      [request = std::move(request), caller = std::move(caller)](holdfast::Engine& engine) mutable {
        engine.execute(std::move(request), std::move(caller));
      });
  return future;
}

Result Session::wait(std::optional<Seconds> patience) const {
  const auto limit = with_public_errors([&] { return read_wait(patience); });
  return ask<Result>(state_->threads, [state = state_, limit](auto& engine, const auto& answer) {
    engine.wait(state->target, limit, relay_cell(state->threads, {}, answer));
  });
}

bool Session::interrupt() const {
  return ask<bool>(state_->threads, [state = state_](auto& engine, const auto& answer) {
    engine.interrupt(state->target, [answer](bool found) { answer->give(found); });
  });
}

CloseResult Session::close() const {
  return ask<CloseResult>(state_->threads, [state = state_](auto& engine, const auto& answer) {
    engine.close(state->target.owner, [answer](const holdfast::CloseOutcome& outcome) {
      answer->give({outcome.closed, outcome.problems});
    });
  });
}

Session Session::child(std::string id) const {
  auto state = std::make_shared<State>(*state_);
  holdfast::Owner& owner = state->target.owner;
  if (owner.child) {
    throw Error("a child has no children; ask its session for another child");
  }
  owner = with_public_errors([&] { return holdfast::resolve_owner(owner.session, std::move(id)); });
  return Session(std::move(state));
}

struct Host::State {
  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    // In this order, because a callback may be waiting for the host.
    threads.host->stop();
    threads.callbacks->wait();
  }

  void require_executor_for(const holdfast::BackendAddress& backend) const {
    if (backend.kind == holdfast::BackendKind::client && !has_executor) {
      throw Error("the backend '" + backend.uri + "' needs an 'executor' in the host's settings");
    }
  }

  Threads threads;
  std::shared_ptr<const holdfast::AllSettings> settings;
  bool has_executor = false;
};

Host::Host(Settings settings) : state_(std::make_unique<State>()) {
  with_public_errors([&] {
    state_->settings = std::make_shared<holdfast::AllSettings>(read_settings(settings));
    state_->has_executor = settings.executor != nullptr;
    state_->require_executor_for(state_->settings->backend);
    if (settings.log_level) {
      holdfast::set_log_level(*settings.log_level);
    }
    // Makes the logger now, so that it outlives a host that is itself a static object.
    holdfast::logs(holdfast::LogLevel::warn);
    state_->threads.host->start(*state_->settings,
                                relay_commands(state_->threads, std::move(settings.executor)));
  });
}

Host::Host(Host&& other) noexcept = default;
Host& Host::operator=(Host&& other) noexcept = default;
Host::~Host() = default;

const Host::State& Host::state() const {
  if (!state_) {
    throw Error("this host has been moved from");
  }
  return *state_;
}

Session Host::session(std::string name, std::optional<std::string> backend) const {
  const State& host = state();
  auto target = with_public_errors([&] {
    return holdfast::Target{
        holdfast::resolve_owner(std::move(name), std::nullopt),
        backend ? holdfast::identify_backend(*host.settings,
                                             holdfast::InputField("backend", *backend).word())
                : host.settings->backend};
  });
  host.require_executor_for(target.backend);
  return Session(std::make_shared<Session::State>(
      Session::State{host.threads, host.settings, std::move(target)}));
}

std::vector<SessionInfo> Host::sessions() const {
  return ask<std::vector<SessionInfo>>(state().threads, [](auto& engine, const auto& answer) {
    try {
      std::vector<SessionInfo> list;
      for (const holdfast::SessionInfo& info : engine.sessions()) {
        list.push_back(publish(info));
      }
      answer->give(std::move(list));
    } catch (const std::runtime_error& error) {
      answer->fail(error.what());
    }
  });
}

std::string_view version() {
  return HOLDFAST_VERSION;
}

} // namespace holdfast_v1
