find_package(Threads REQUIRED)
find_package(CAF REQUIRED)
# A parent project may have brought its own.
if(NOT TARGET spdlog::spdlog)
  find_package(spdlog REQUIRED)
endif()
find_package(PkgConfig REQUIRED)
pkg_check_modules(RE2 REQUIRED IMPORTED_TARGET re2)
# For its CRC-32, which is several times as fast as zlib's.
pkg_check_modules(DEFLATE REQUIRED IMPORTED_TARGET libdeflate)
find_path(ASIO_INCLUDE_DIR asio.hpp REQUIRED)
find_program(HOLDFAST_PYTHON python3 HINTS /usr/bin REQUIRED)
