#include "tools/holdfast/config/host_files.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/owner.hpp"
#include "protocol/settings/wording.hpp"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>

namespace holdfast::cli {
namespace {

namespace fs = std::filesystem;

/// Of `user`, or of whoever runs this if that is empty.
std::optional<fs::path> home_directory(const std::string& user) {
  if (const auto home = environment("HOME"); user.empty() && home && !home->empty()) {
    return *home;
  }
  const passwd* entry = user.empty() ? getpwuid(getuid()) : getpwnam(user.c_str());
  return entry == nullptr ? std::nullopt : std::optional<fs::path>(entry->pw_dir);
}

fs::path expand_home(const std::string& path) {
  if (!path.starts_with('~')) {
    return path;
  }
  const std::size_t slash = std::min(path.find('/'), path.size());
  const auto home = home_directory(path.substr(1, slash - 1));
  if (!home) {
    throw UsageError("there is no home directory for " + in_quotes(path));
  }
  return home->string() + path.substr(slash);
}

/// `directory` without links or dots, then `file`. Empty if the result could not be sent.
std::optional<std::string> spelled_out(const fs::path& directory, const fs::path& file = {}) {
  std::error_code unusable;
  const fs::path real = fs::canonical(expand_home(directory), unusable);
  const std::string text = file.empty() ? real : real / file;
  return !unusable && is_utf8(text) ? std::optional(text) : std::nullopt;
}

std::string read_bytes(const fs::path& path, const std::string& name, std::size_t limit) {
  const auto close = [](std::FILE* file) { static_cast<void>(std::fclose(file)); };
  const std::unique_ptr<std::FILE, decltype(close)> opened(
      path == "-" ? nullptr : std::fopen(path.c_str(), "rbe"));
  std::FILE* file = path == "-" ? stdin : opened.get();
  std::string bytes;
  std::array<char, 16384> block{};
  while (file != nullptr && std::feof(file) == 0 && std::ferror(file) == 0) {
    bytes.append(block.data(), std::fread(block.data(), 1, block.size(), file));
    if (bytes.size() > limit) {
      throw UsageError(name + " is larger than the limit of " + std::to_string(limit) + " bytes");
    }
  }
  if (file == nullptr || std::ferror(file) != 0) {
    throw UsageError("can't read " + name + ": " + std::generic_category().message(errno));
  }
  return bytes;
}

std::size_t first_invalid_line(std::string_view text) {
  std::size_t number = 1;
  for (auto end = text.find('\n'); end != std::string_view::npos && is_utf8(text.substr(0, end));
       end = text.find('\n')) {
    text.remove_prefix(end + 1);
    ++number;
  }
  return number;
}

} // namespace

std::optional<std::string> environment(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  return value == nullptr ? std::nullopt : std::optional<std::string>(value);
}

std::optional<fs::path> xdg_directory(const std::string& variable, std::string_view fallback) {
  // The XDG standard has relative paths ignored.
  if (const auto base = environment(variable); base && base->starts_with('/')) {
    return fs::path(*base) / "holdfast";
  }
  const auto home = home_directory("");
  return home ? std::optional(*home / fallback / "holdfast") : std::nullopt;
}

fs::path resolve_path(const std::string& path, const fs::path& base) {
  const fs::path absolute = fs::absolute(base / expand_home(path));
  // Dropping `..` without the file system would be wrong after a symbolic link.
  const bool climbs = absolute.native().find("/..") != std::string::npos;
  std::error_code unreadable;
  const fs::path plain =
      climbs ? fs::weakly_canonical(absolute, unreadable) : absolute.lexically_normal();
  return unreadable ? absolute : plain;
}

void resolve_local_paths(CellRequest& request, const Settings& settings) {
  if (request.target.backend.kind != BackendKind::local) {
    return;
  }
  if (const auto cwd = request.cwd ? request.cwd : settings.cwd) {
    request.cwd = spelled_out(*cwd).value_or(*cwd);
  }
  // The interpreter of a virtual environment is a link, which must not be followed.
  const fs::path python = request.python.value_or(settings.python.value_or(""));
  if (python.has_parent_path()) {
    request.python = spelled_out(python.parent_path(), python.filename()).value_or(python);
  }
}

void apply_setting(AllSettings& settings, const SettingSpec& spec, const std::string& name,
                   InputField::Value value, const fs::path& base) {
  InputField field(name, std::move(value));
  if (spec.type == SettingType::host_path) {
    field = InputField(name, resolve_path(field.word(), base).string());
  }
  spec.apply(settings, field);
}

std::string read_text_file(const fs::path& path, std::size_t limit) {
  const std::string name = path == "-" ? "stdin" : printable(path.native());
  std::string text = read_bytes(path, name, limit);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.find('\0') != std::string::npos) {
    throw UsageError(name + " is UTF-16 or binary; save it as UTF-8");
  }
  if (!is_utf8(text)) {
    throw UsageError(name + ", line " + std::to_string(first_invalid_line(text)) +
                     ": this is not valid UTF-8; save the file as UTF-8");
  }
  constexpr std::string_view bom = "\xEF\xBB\xBF";
  return text.starts_with(bom) ? text.substr(bom.size()) : text;
}

} // namespace holdfast::cli
