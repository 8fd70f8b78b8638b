#include "actors/library/translation.hpp"

#include "actors/platform/host_settings.hpp"
#include "protocol/base/json_view.hpp"
#include "protocol/schema/field_values.hpp"
#include "protocol/schema/request_reader.hpp"
#include "protocol/schema/result.hpp"

namespace holdfast_v1 {
namespace {

using holdfast::InputField;

template <class Public, class Inner> constexpr bool same(Public outer, Inner inner) {
  return static_cast<int>(outer) == static_cast<int>(inner);
}

// These are converted by number.
static_assert(same(Status::success, holdfast::Status::success) &&
              same(Status::error, holdfast::Status::error) &&
              same(Status::timeout, holdfast::Status::timeout) &&
              same(Status::interrupted, holdfast::Status::interrupted) &&
              same(Status::running, holdfast::Status::running));
static_assert(same(Ran::yes, holdfast::Ran::yes) && same(Ran::no, holdfast::Ran::no) &&
              same(Ran::unknown, holdfast::Ran::unknown));
static_assert(same(KernelMode::session, holdfast::KernelMode::session) &&
              same(KernelMode::per_call, holdfast::KernelMode::per_call));
static_assert(same(Wire::files, holdfast::Wire::files) &&
              same(OnTimeout::interrupt, holdfast::OnTimeout::interrupt) &&
              same(OnUnreachable::keep, holdfast::OnUnreachable::keep) &&
              same(Mask::none, holdfast::Mask::none) &&
              same(Checkpoint::off, holdfast::Checkpoint::off));

/// A public value as a flag would give it. `Inner` is the type of the member that it is meant for.
template <class Inner, class Value> InputField::Value as_input(const Value& value) {
  if constexpr (holdfast::is_optional<Inner>) {
    return as_input<typename Inner::value_type>(value);
  } else if constexpr (std::is_enum_v<Value>) {
    const auto words = words_of(Inner{});
    const auto index = static_cast<std::size_t>(value);
    return std::string(index < words.size() ? words[index] : "");
  } else if constexpr (std::is_same_v<Value, Seconds>) {
    return value == never ? InputField::Value("never") : value.count();
  } else if constexpr (std::is_integral_v<Value> && !std::is_same_v<Value, bool>) {
    return static_cast<double>(value);
  } else {
    return value;
  }
}

/// Nothing for an optional field that was left empty.
template <class Inner, class Value>
std::optional<InputField::Value> given_input(const Value& value) {
  if constexpr (holdfast::is_optional<Value>) {
    return value ? std::optional(as_input<Inner>(*value)) : std::nullopt;
  } else {
    return as_input<Inner>(value);
  }
}

holdfast::JsonView read_json(const std::string& name, const std::string& text) {
  try {
    return holdfast::JsonView::parse(text);
  } catch (const holdfast::JsonError& error) {
    InputField(name, text).fail(std::string("is not JSON: ") + error.what());
  }
}

std::vector<holdfast::Tool> read_tools(const std::vector<Tool>& given) {
  holdfast::ToolReader tools;
  for (const Tool& tool : given) {
    const std::string place = tools.next_name();
    tools.add({.name = {place + ".name", tool.name},
               .description = InputField(place + ".description", tool.description),
               .parameters = read_json(place + ".parameters", tool.parameters),
               .parameters_name = place + ".parameters"});
    if (!tool.call) {
      throw holdfast::UsageError("'" + place + ".call' must hold a function");
    }
  }
  return tools.take();
}

/// Copies one key of a result.
struct KeyPublisher {
  template <class Public, class Inner>
  void operator()(const char* key, holdfast::Presence presence, Public& to,
                  const Inner& from) const {
    if constexpr (std::is_same_v<Inner, holdfast::KernelReport>) {
      holdfast::for_each_kernel_key(*this, to, from);
    } else if constexpr (std::is_same_v<Inner, std::optional<holdfast::Restored>>) {
      if (from) {
        holdfast::for_each_restored_key(*this, to.emplace(), *from);
      }
    } else if constexpr (std::is_same_v<Inner, std::vector<holdfast::LostName>>) {
      to = publish(from);
    } else if constexpr (holdfast::is_optional<Inner> && !holdfast::is_optional<Public>) {
      if (from) {
        (*this)(key, presence, to, *from);
      }
    } else if constexpr (std::is_enum_v<Public>) {
      to = static_cast<Public>(from);
    } else if constexpr (std::is_enum_v<Inner>) {
      to = holdfast::word_for(from);
    } else {
      to = from;
    }
  }
};

} // namespace

holdfast::AllSettings read_settings(const Settings& settings) {
  holdfast::AllSettings all;
  const auto set = [&]<class Inner>(const holdfast::SettingRow& row, const auto& given, Inner&) {
    if (auto value = given_input<Inner>(given)) {
      holdfast::apply_setting(all, holdfast::setting_named(row.name), std::string(row.name),
                              std::move(*value), {});
    }
  };
  holdfast::for_each_setting(set, settings, all);
  holdfast::fill_from_environment(all);
  return all;
}

holdfast::CellRequest read_cell(holdfast::Target target, std::string code,
                                const CellOptions& options, const holdfast::Settings& settings) {
  holdfast::CellRequest request{.target = std::move(target),
                                .code = holdfast::read_document({"code", std::move(code)})};
  const auto set = [&]<class Inner>(const holdfast::CellOptionRow& row, const auto& given,
                                    Inner& inner) {
    // To wait for ever is to give no `wait`.
    if (auto value = given_input<Inner>(given);
        value && (row.name != "wait" || options.wait != never)) {
      holdfast::read_value({std::string(row.name), std::move(*value)}, row.zero_allowed, inner);
    }
  };
  holdfast::for_each_cell_option(set, options, request);
  request.tools = read_tools(options.tools);
  holdfast::resolve_local_paths(request, settings);
  return request;
}

std::optional<holdfast::Duration> read_wait(std::optional<Seconds> wait) {
  if (!wait || wait == never) {
    return std::nullopt;
  }
  return InputField("wait", wait->count()).seconds();
}

Result publish(const holdfast::Result& result) {
  Result published;
  holdfast::for_each_result_key(KeyPublisher{}, published, result);
  published.json = holdfast::to_json(result);
  return published;
}

SessionInfo publish(const holdfast::SessionInfo& info) {
  return {.session = info.target.owner.session,
          .child = info.target.owner.child,
          .backend = info.problem.empty() ? info.target.backend.uri : "",
          .state = info.state,
          .json = holdfast::to_json(info)};
}

std::vector<LostName> publish(const std::vector<holdfast::LostName>& lost) {
  std::vector<LostName> published;
  published.reserve(lost.size());
  for (const auto& [name, reason] : lost) {
    published.push_back({name, reason});
  }
  return published;
}

std::optional<Loss> publish(const std::optional<holdfast::PendingLoss>& loss) {
  if (!loss) {
    return std::nullopt;
  }
  Loss published{std::string(loss->cause ? holdfast::name_of(*loss->cause) : ""), loss->note};
  if (loss->restored) {
    // With `emplace`, GCC 12 warns of an uninitialised vector when it builds for ASan.
    Restored restored;
    holdfast::for_each_restored_key(KeyPublisher{}, restored, *loss->restored);
    published.restored = std::move(restored);
  }
  return published;
}

} // namespace holdfast_v1
