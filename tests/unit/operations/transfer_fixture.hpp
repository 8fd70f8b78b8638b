#pragma once

#include "actors/platform/operations/archive_entry.hpp"
#include "actors/platform/operations/operations.hpp"

#include <gmock/gmock.h>

#include <filesystem>
#include <fstream>
#include <map>

#include <sys/stat.h>

namespace holdfast::testing {

namespace fs = std::filesystem;
using ::testing::HasSubstr;

/// Each path below a folder, with a file's content, `/` for a folder, or `-> TARGET` for a link.
using Tree = std::map<std::string, std::string>;

inline Tree tree_of(const fs::path& folder) {
  Tree tree;
  for (const auto& entry : fs::recursive_directory_iterator(folder)) {
    std::string& shown = tree[entry.path().lexically_relative(folder)];
    if (entry.is_symlink()) {
      shown = "-> " + fs::read_symlink(entry).string();
    } else if (entry.is_regular_file()) {
      shown = (std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str();
    } else {
      shown = entry.is_directory() ? "/" : "special";
    }
  }
  return tree;
}

inline void make_tree(const fs::path& folder, const Tree& tree) {
  for (const auto& [path, shown] : tree) {
    fs::create_directories((folder / path).parent_path());
    if (shown == "/") {
      fs::create_directory(folder / path);
    } else if (shown.starts_with("-> ")) {
      fs::create_symlink(shown.substr(3), folder / path);
    } else {
      std::ofstream(folder / path) << shown;
    }
  }
}

inline struct stat status_of(const fs::path& path) {
  struct stat status {};
  EXPECT_EQ(::lstat(path.c_str(), &status), 0) << path;
  return status;
}

/// An entry with a right checksum, whatever else is wrong with it.
inline std::string archived(const std::string& kind, const std::string& path,
                            const std::string& content = "", unsigned mode = 0755) {
  const std::string text = kind + ' ' + std::to_string(mode) + " 0 " + std::to_string(path.size()) +
                           ' ' + std::to_string(content.size()) + '\n' + path + content;
  EntryChecksum checksum;
  checksum.add(text);
  return text + checksum.digits();
}

inline std::string archive_of(const std::string& entries, const std::string& name = "source") {
  return archived("hfa1", "", "0 0 " + name) + entries + archived("end", "");
}

/// The code of the `OperationDataError` that `work` throws, or nothing.
inline std::string code_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const OperationDataError& error) {
    return error.code();
  }
  return "";
}

/// Plays the engine for the host's ends of transfers, in a scratch folder that is also the working
/// directory.
class TransferTest : public ::testing::Test {
protected:
  void SetUp() override {
    std::string pattern = fs::temp_directory_path() / "hf-transfer-XXXXXX";
    ASSERT_NE(::mkdtemp(pattern.data()), nullptr);
    scratch = fs::canonical(pattern);
    fs::current_path(scratch);
  }

  void TearDown() override {
    fs::current_path(directory_before_);
    fs::remove_all(scratch);
  }

  static std::string read_rest(OperationData& data, std::size_t piece = 1 << 16) {
    std::string archive;
    for (std::string next; !(next = data.read(piece)).empty(); archive += next) {
      EXPECT_LE(next.size(), piece);
    }
    return archive;
  }

  static std::shared_ptr<OperationData> writer(Transfer transfer) {
    return upload_operation({}, std::move(transfer)).request.data;
  }

  static std::shared_ptr<OperationData> reader(Transfer transfer) {
    return download_operation({}, std::move(transfer)).request.data;
  }

  static std::string pack(Transfer transfer, std::size_t piece = 1 << 16) {
    return read_rest(*writer(std::move(transfer)), piece);
  }

  /// Returns the code of the failure, or nothing.
  static std::string unpack(std::string_view archive, Transfer transfer,
                            std::size_t piece = 1 << 16) {
    const auto data = reader(std::move(transfer));
    return code_of([&] {
      for (std::size_t at = 0; at < archive.size(); at += piece) {
        data->write(archive.substr(at, piece));
      }
      data->commit();
    });
  }

  static std::string copy(const std::string& from, std::optional<std::string> to,
                          bool overwrite = false) {
    return unpack(pack({from}), {from, std::move(to), overwrite});
  }

  fs::path scratch;

private:
  fs::path directory_before_ = fs::current_path();
};

} // namespace holdfast::testing
