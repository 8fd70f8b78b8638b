#pragma once

#include "protocol/schema/operation.hpp"
#include "protocol/schema/setting_table.hpp"

#include <filesystem>

/// What settings mean on this machine. Every front end goes through here, so that they all find
/// the same kernels.
namespace holdfast {

std::optional<std::string> environment(const std::string& name);

/// Holdfast's folder under `$variable`, or under `fallback` in the home directory.
std::optional<std::filesystem::path> xdg_directory(const std::string& variable,
                                                   std::string_view fallback);

/// `path` with a leading `~` or `~user` expanded. Empty if there is no such home directory.
std::optional<std::string> with_home_expanded(const std::string& path);

/// Absolute, with `~` expanded. A relative path starts at `base`, else at the working directory.
std::filesystem::path resolve_path(const std::string& path, const std::filesystem::path& base = {});

/// For the `local` backend, spells out the cell's `cwd` and `python`. A kernel keeps them, and a
/// later host, perhaps in another directory, has to be able to compare them with its own.
void resolve_local_paths(CellRequest& request, const Settings& settings);
void resolve_local_paths(OperationRequest& request, const Settings& settings);

/// Applies one setting, which the user called `name`; a path on the host is resolved from `base`.
void apply_setting(AllSettings& settings, const SettingSpec& spec, const std::string& name,
                   InputField::Value value, const std::filesystem::path& base);

/// `uri`, with the ssh config or Docker host that is part of its identity. Throws `UsageError`.
BackendAddress identify_backend(const AllSettings& settings, std::string_view uri);

/// Adds the backend's identity, the values of `pass_env` and the default state directory.
/// Throws `UsageError`.
void fill_from_environment(AllSettings& settings);

} // namespace holdfast
