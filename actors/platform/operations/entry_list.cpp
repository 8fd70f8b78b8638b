#include "actors/platform/operations/entry_list.hpp"

#include "protocol/base/limits.hpp"

#include <fcntl.h>

namespace holdfast {

void EntryList::add(const ArchiveEntry& entry) {
  newest_.append(entry_opening(entry)).push_back('\0');
  if (newest_.size() < limits::read_bytes) {
    return;
  }
  if (!file_) {
    file_ = Fd(checked(::openat(folder_, name_, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
  }
  write_all(file_, std::exchange(newest_, {}));
}

void EntryList::for_each(const std::function<void(const ArchiveEntry&)>& visit) const {
  std::string record;
  const auto take = [&](std::string_view bytes) {
    for (const char byte : bytes) {
      if (byte != '\0') {
        record += byte;
        continue;
      }
      const std::size_t newline = record.find('\n');
      ArchiveEntry entry = parse_entry_header(record.substr(0, newline)).value().first;
      entry.path = std::exchange(record, {}).substr(newline + 1);
      visit(entry);
    }
  };
  std::string block(file_ ? limits::read_bytes : 0, '\0');
  for (off_t offset = 0, count = 1; file_ && count > 0; offset += count) {
    count = checked(::pread(file_.get(), block.data(), block.size(), offset));
    take({block.data(), static_cast<std::size_t>(count)});
  }
  take(newest_);
}

} // namespace holdfast
