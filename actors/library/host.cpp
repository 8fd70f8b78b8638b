#include "actors/library/relays.hpp"
#include "actors/library/translation.hpp"
#include "actors/platform/host_settings.hpp"
#include "actors/platform/log.hpp"
#include "protocol/render/result_texts.hpp"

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
  /// Used only on the host's thread.
  std::shared_ptr<holdfast::ResultTexts> texts;

  [[nodiscard]] Publisher publisher() const {
    return [texts = texts, target = target](const holdfast::Result& result) {
      Result published = publish(result);
      published.text = texts->text_of(result, target);
      return published;
    };
  }

  /// Carries out the operation that `make` returns. A failure is thrown.
  template <class Make> auto operate(Make make) const {
    auto operation = with_public_errors(make);
    holdfast::resolve_local_paths(operation.request, *settings);
    using Outcome = decltype(operation.answer({}));
    auto outcome = ask<Outcome>(threads, [operation](auto& engine, const auto& answer) {
      holdfast::start(engine, operation,
                      [answer](Outcome given) { answer->give(std::move(given)); });
    });
    if (outcome.failure) {
      throw OperationError(outcome.failure->message, outcome.failure->code, publish(outcome.loss));
    }
    return outcome;
  }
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
  auto caller =
      relay_cell(state_->threads, std::move(options), state_->publisher(), std::move(answer));
  state_->threads.host->post(
      [request = std::move(request), caller = std::move(caller)](holdfast::Engine& engine) mutable {
        engine.execute(std::move(request), std::move(caller));
      });
  return future;
}

Result Session::wait(std::optional<Seconds> patience) const {
  const auto limit = with_public_errors([&] { return read_wait(patience); });
  return ask<Result>(state_->threads, [state = state_, limit](auto& engine, const auto& answer) {
    engine.wait(state->target, limit, relay_cell(state->threads, {}, state->publisher(), answer));
  });
}

bool Session::interrupt(bool force) const {
  return ask<bool>(state_->threads, [state = state_, force](auto& engine, const auto& answer) {
    engine.interrupt(
        state->target, [answer](bool found) { answer->give(found); }, force);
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

Transferred Session::upload(std::string from, std::optional<std::string> to,
                            TransferOptions options) const {
  const auto outcome = state_->operate([&] {
    return holdfast::upload_operation(state_->target,
                                      {std::move(from), std::move(to), options.overwrite});
  });
  return {outcome.value.files, outcome.value.bytes};
}

Transferred Session::download(std::string from, std::optional<std::string> to,
                              TransferOptions options) const {
  const auto outcome = state_->operate([&] {
    return holdfast::download_operation(state_->target,
                                        {std::move(from), std::move(to), options.overwrite});
  });
  return {outcome.value.files, outcome.value.bytes};
}

void Session::set(const std::string& name, std::string json) const {
  state_->operate([&] { return holdfast::set_operation(state_->target, name, std::move(json)); });
}

std::string Session::get(const std::string& name) const {
  return state_->operate([&] { return holdfast::get_operation(state_->target, name); }).value.json;
}

Variables Session::variables() const {
  const auto outcome =
      state_->operate([&] { return holdfast::variables_operation(state_->target); });
  Variables listed{.omitted = outcome.value.omitted, .loss = publish(outcome.loss)};
  for (const auto& [name, type, summary] : outcome.value.variables) {
    listed.variables.push_back({name, type, summary});
  }
  return listed;
}

Completions Session::complete(const std::string& code, std::optional<std::size_t> cursor) const {
  auto outcome =
      state_->operate([&] { return holdfast::complete_operation(state_->target, code, cursor); });
  return {std::move(outcome.value.matches), outcome.value.start};
}

Saved Session::save(const std::string& to) const {
  const auto outcome =
      state_->operate([&] { return holdfast::save_operation(state_->target, to); });
  const auto& [names, bytes, lost] = outcome.value;
  return {names, bytes, publish(lost), publish(outcome.loss)};
}

Loaded Session::restore(const std::string& from) const {
  const auto outcome =
      state_->operate([&] { return holdfast::restore_operation(state_->target, from); });
  return {outcome.value.names, publish(outcome.value.lost)};
}

Forked Session::fork(std::string id) const {
  Session copy = child(std::move(id));
  const auto outcome = state_->operate([&] {
    return holdfast::fork_operation(copy.state_->target, state_->settings->state_dir.value_or(""));
  });
  return {std::move(copy), outcome.value.names, publish(outcome.value.lost), publish(outcome.loss)};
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
    if (holdfast::traits_of(backend).run_by_caller && !has_executor) {
      throw Error("the backend '" + backend.uri + "' needs an 'executor' in the host's settings");
    }
  }

  Threads threads;
  std::shared_ptr<const holdfast::AllSettings> settings;
  std::shared_ptr<holdfast::ResultTexts> texts;
  bool has_executor = false;
};

Host::Host(Settings settings) : state_(std::make_unique<State>()) {
  with_public_errors([&] {
    state_->settings = std::make_shared<holdfast::AllSettings>(read_settings(settings));
    state_->texts = std::make_shared<holdfast::ResultTexts>(*state_->settings);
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
      Session::State{host.threads, host.settings, std::move(target), host.texts}));
}

std::vector<SessionInfo> Host::sessions() const {
  const auto list = [host = state().threads.host.get(),
                     patience = state().settings->connect_timeout](auto& /*engine*/,
                                                                   const auto& answer) {
    host->world().list_sessions(patience, [answer](const auto& found, const auto& failure) {
      if (failure) {
        answer->fail(*failure);
        return;
      }
      std::vector<SessionInfo> sessions;
      sessions.reserve(found.size());
      for (const holdfast::SessionInfo& info : found) {
        sessions.push_back(publish(info));
      }
      answer->give(std::move(sessions));
    });
  };
  return ask<std::vector<SessionInfo>>(state().threads, list);
}

std::string_view version() {
  return HOLDFAST_VERSION;
}

} // namespace holdfast_v1
