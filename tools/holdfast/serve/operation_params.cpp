#include "tools/holdfast/serve/operation_params.hpp"

#include "actors/platform/host_settings.hpp"
#include "actors/platform/operations/path_json.hpp"
#include "tools/holdfast/serve/cell_params.hpp"

namespace holdfast::cli {
namespace {

std::string read_any_path(const Params& params, std::string_view key) {
  const InputField field = params.required(key);
  const JsonView value = params.value(key).value();
  if (value.kind() != JsonView::Kind::string) {
    field.refuse("a string");
  }
  auto path = path_from_json(value);
  if (!path) {
    field.fail("holds a lone surrogate that stands for no byte");
  }
  return std::move(*path);
}

/// Reads what all operations take, beside the params in `own`, which `make` reads.
template <class Make>
auto read_operation(const Params& params, const AllSettings& settings,
                    std::vector<std::string_view> own, Make make) {
  own.insert(own.end(), {"session", "child", "backend", "python", "cwd", "caller_cwd"});
  params.allow_only(own);
  auto operation = make(read_target(params, settings));
  read_kernel_place(params, operation.request);
  resolve_local_paths(operation.request, settings);
  return operation;
}

} // namespace

Transfer read_transfer(const Params& params) {
  return {.from = read_any_path(params, "from"),
          .to = params.value("to") ? std::optional(read_any_path(params, "to")) : std::nullopt,
          .overwrite = params.read("overwrite", &InputField::flag).value_or(false)};
}

Operation<Transferred> read_upload(const Params& params, const AllSettings& settings) {
  return read_operation(params, settings, {"from", "to", "overwrite"}, [&](Target target) {
    return upload_operation(std::move(target), read_transfer(params));
  });
}

Operation<Transferred> read_download(const Params& params, const AllSettings& settings) {
  return read_operation(params, settings, {"from", "to", "overwrite"}, [&](Target target) {
    return download_operation(std::move(target), read_transfer(params));
  });
}

Operation<ValueSet> read_set(const Params& params, const AllSettings& settings) {
  return read_operation(params, settings, {"name", "value"}, [&](Target target) {
    const std::string name = params.required("name").word();
    // Here null is a value like any other.
    const auto value = params.find("value");
    if (!value) {
      throw UsageError("'value' is required");
    }
    return set_operation(std::move(target), name, std::string(value->raw()));
  });
}

Operation<ValueGot> read_get(const Params& params, const AllSettings& settings) {
  return read_operation(params, settings, {"name"}, [&](Target target) {
    return get_operation(std::move(target), params.required("name").word());
  });
}

Operation<VariableList> read_variables(const Params& params, const AllSettings& settings) {
  return read_operation(params, settings, {}, variables_operation);
}

Operation<Completions> read_complete(const Params& params, const AllSettings& settings) {
  return read_operation(params, settings, {"code", "cursor"}, [&](Target target) {
    const auto cursor = params.read("cursor", [](const auto& field) { return field.count(0); });
    return complete_operation(std::move(target), params.required("code").text(), cursor);
  });
}

Operation<Saved> read_save(const Params& params, const AllSettings& settings) {
  return read_operation(params, settings, {"to"}, [&](Target target) {
    return save_operation(std::move(target), read_any_path(params, "to"));
  });
}

Operation<Loaded> read_restore(const Params& params, const AllSettings& settings) {
  return read_operation(params, settings, {"from"}, [&](Target target) {
    return restore_operation(std::move(target), read_any_path(params, "from"));
  });
}

Operation<Loaded> read_fork(const Params& params, const AllSettings& settings) {
  return read_operation(params, settings, {}, [&](Target target) {
    if (!target.owner.child) {
      throw UsageError("'child' is required");
    }
    return fork_operation(std::move(target), settings.state_dir.value_or(""));
  });
}

} // namespace holdfast::cli
