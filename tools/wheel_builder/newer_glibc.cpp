// What Debian 12's libstdc++ and libgcc_s call, and glibc 2.34 lacks. The wheel's programs export
// these, and its copies of those libraries are changed to ask for no version of them.

#include <cerrno>
#include <cstdint>
#include <cstdlib>
#include <span>

#include <dlfcn.h>
#include <link.h>
#include <sys/random.h>

#if __GLIBC_PREREQ(2, 35)

namespace {

struct Search {
  std::uintptr_t address = 0;
  std::uintptr_t unwind_table = 0;
};

int search_object(dl_phdr_info* object, std::size_t /*size*/, void* data) {
  auto& search = *static_cast<Search*>(data);
  bool holds_address = false;
  search.unwind_table = 0;
  for (const auto& segment : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
    const std::uintptr_t start = object->dlpi_addr + segment.p_vaddr;
    if (segment.p_type == PT_GNU_EH_FRAME) {
      search.unwind_table = start;
    } else if (segment.p_type == PT_LOAD && search.address - start < segment.p_memsz) {
      holds_address = true;
    }
  }
  return holds_address ? 1 : 0;
}

} // namespace

// NOLINTBEGIN: The names and the signatures are glibc's, and the loader gives addresses as numbers.

/// For `std::random_device`.
extern "C" std::uint32_t arc4random() noexcept {
  std::uint32_t value = 0;
  while (::getrandom(&value, sizeof value, 0) != sizeof value) {
    if (errno != EINTR) {
      std::abort();
    }
  }
  return value;
}

/// For throwing exceptions. The unwinder reads only `dlfo_eh_frame`.
extern "C" int _dl_find_object(void* address, dl_find_object* result) noexcept {
  Search search{.address = reinterpret_cast<std::uintptr_t>(address)};
  if (::dl_iterate_phdr(search_object, &search) == 0) {
    return -1;
  }
  *result = {};
  result->dlfo_eh_frame = reinterpret_cast<void*>(search.unwind_table);
  return 0;
}

// NOLINTEND

#endif
