#include "actors/platform/io/fd.hpp"

namespace holdfast {

std::string error_text(int error) {
  auto text = std::generic_category().message(error);
  if (error == EMFILE) {
    text += " (the host is out of file descriptors: raise `ulimit -n`, or lower --max-kernels)";
  }
  return text;
}

void write_all(const Fd& file, std::string_view bytes) {
  while (!bytes.empty()) {
    const auto written = checked(::write(file.get(), bytes.data(), bytes.size()));
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

} // namespace holdfast
