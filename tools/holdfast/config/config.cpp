#include "tools/holdfast/config/config.hpp"

#include "tools/holdfast/config/config_file.hpp"
#include "tools/holdfast/config/host_files.hpp"

#include <algorithm>
#include <charconv>

namespace holdfast::cli {
namespace {

InputField::Value flag_value(const SettingFlag& flag) {
  if (flag.spec->type == SettingType::list) {
    return flag.values;
  }
  const std::string& text = flag.values.back();
  if (flag.spec->type == SettingType::number) {
    return number_or_text(text);
  }
  if (flag.spec->type == SettingType::boolean && (text == "true" || text == "false")) {
    return text == "true";
  }
  return text;
}

void read_users_file(Config& config) {
  const auto directory = xdg_directory("XDG_CONFIG_HOME", ".config");
  std::error_code unreachable;
  if (directory && std::filesystem::exists(*directory / "config.toml", unreachable)) {
    read_config_file(*directory / "config.toml", config);
  }
}

} // namespace

std::string flag_name(std::string_view setting) {
  std::string flag = "--" + std::string(setting);
  std::ranges::replace(flag, '_', '-');
  return flag;
}

InputField::Value number_or_text(const std::string& text) {
  double number = 0;
  const char* end = text.data() + text.size();
  const auto read = std::from_chars(text.data(), end, number);
  if (read.ec == std::errc{} && read.ptr == end) {
    return number;
  }
  return text;
}

Config load_config(AllSettings defaults, const std::optional<std::string>& file,
                   const std::vector<SettingFlag>& flags) {
  Config config{.settings = std::move(defaults)};
  if (file) {
    read_config_file(resolve_path(InputField("--config", *file).word()), config);
  } else {
    read_users_file(config);
  }
  for (const SettingFlag& flag : flags) {
    apply_setting(config.settings, *flag.spec, flag_name(flag.spec->name), flag_value(flag), {});
  }
  fill_from_environment(config.settings);
  return config;
}

} // namespace holdfast::cli
