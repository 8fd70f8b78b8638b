#include "tools/holdfast/terminal/saved_displays.hpp"

#include "protocol/base/limits.hpp"
#include "protocol/schema/wording.hpp"
#include "protocol/wire/base64.hpp"

#include <algorithm>
#include <array>
#include <fstream>

namespace holdfast::cli {
namespace {

namespace fs = std::filesystem;

struct Format {
  const char* type;
  const char* extension;
  bool binary = false;
};

/// Richest first.
constexpr auto formats = std::to_array<Format>({{"image/png", ".png", true},
                                                {"image/jpeg", ".jpg", true},
                                                {"image/gif", ".gif", true},
                                                {"image/webp", ".webp", true},
                                                {"image/svg+xml", ".svg"},
                                                {"text/html", ".html"},
                                                {"text/markdown", ".md"},
                                                {"text/latex", ".tex"},
                                                {"application/json", ".json"},
                                                {"text/plain", ".txt"}});

/// Leaves room for `coming` files.
void prune(const fs::path& directory, std::size_t coming) {
  std::vector<std::pair<fs::file_time_type, fs::path>> files;
  // Another host may be pruning too.
  std::error_code gone;
  for (const auto& entry : fs::directory_iterator(directory)) {
    files.emplace_back(entry.last_write_time(gone), entry.path());
  }
  std::ranges::sort(files, std::greater{});
  while (!files.empty() && files.size() + coming > limits::saved_displays) {
    fs::remove(files.back().second, gone);
    files.pop_back();
  }
}

std::string save(const Display& display, fs::path path) {
  const auto* format = std::ranges::find_if(
      formats, [&](const Format& known) { return display.contains(known.type); });
  if (format == formats.end()) {
    return "a display of an unknown type was not saved; '--json' shows it";
  }
  const std::string& content = display.at(format->type);
  const auto bytes = format->binary ? decode_base64(content) : content;
  if (!bytes) {
    return "a display was not saved: its " + std::string(format->type) + " is not valid base64";
  }
  path += format->extension;
  std::ofstream file(path, std::ios::binary);
  fs::permissions(path, fs::perms::owner_read | fs::perms::owner_write);
  if (!(file << *bytes << std::flush)) {
    throw fs::filesystem_error("write", std::error_code(errno, std::generic_category()));
  }
  return "display saved to " + printable(path.native());
}

} // namespace

std::vector<std::string> save_displays(const Result& result, const fs::path& directory) {
  std::vector<std::string> reports;
  if (result.displays.empty()) {
    return reports;
  }
  try {
    fs::create_directories(directory);
    fs::permissions(directory, fs::perms::owner_all);
    prune(directory, result.displays.size());
    for (const Display& display : result.displays) {
      const std::string name = result.cell_id + "-" + std::to_string(reports.size() + 1);
      reports.push_back(save(display, directory / name));
    }
  } catch (const fs::filesystem_error& error) {
    reports.push_back("can't save displays in " + printable(directory.native()) + ": " +
                      error.code().message());
  }
  return reports;
}

} // namespace holdfast::cli
