#include "tools/holdfast/config/host_files.hpp"

#include "protocol/model/json_text.hpp"
#include "protocol/model/owner.hpp"
#include "protocol/settings/wording.hpp"

#include <array>
#include <cstdio>
#include <memory>

namespace holdfast::cli {
namespace {

namespace fs = std::filesystem;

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
