#include "tools/holdfast/config/host_files.hpp"

#include "protocol/base/json_text.hpp"
#include "protocol/schema/owner.hpp"
#include "protocol/schema/wording.hpp"

#include <array>
#include <cstdio>
#include <memory>

namespace holdfast::cli {
namespace {

namespace fs = std::filesystem;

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

std::string file_name_for_messages(const fs::path& path) {
  return path == "-" ? "stdin" : printable(path.native());
}

std::string read_file_bytes(const fs::path& path, std::size_t limit) {
  const std::string name = file_name_for_messages(path);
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

std::string as_utf8_text(std::string text, const fs::path& path) {
  const std::string name = file_name_for_messages(path);
  if (text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF") ||
      text.find('\0') != std::string::npos) {
    throw UsageError(name + " is UTF-16 or binary; save it as UTF-8");
  }
  if (!is_utf8(text)) {
    throw UsageError(name + ", line " + std::to_string(first_invalid_line(text)) +
                     ": this is not valid UTF-8; save the file as UTF-8");
  }
  constexpr std::string_view bom = "\xEF\xBB\xBF";
  text.erase(0, text.starts_with(bom) ? bom.size() : 0);
  return text;
}

std::optional<std::string> real_working_directory() {
  std::error_code gone;
  const std::string directory = fs::current_path(gone);
  return gone || !is_utf8(directory) ? std::nullopt : std::optional(directory);
}

} // namespace holdfast::cli
