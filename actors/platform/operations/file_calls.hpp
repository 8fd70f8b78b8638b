#pragma once

#include "actors/platform/io/fd.hpp"
#include "protocol/schema/operation.hpp"

// What both directions of a transfer ask of the file system. All take a folder's descriptor and one
// name in it, so that no link is followed unnoticed, and throw `std::system_error`.
namespace holdfast {

/// Calls `visit` with each name but `.` and `..`.
void for_each_name(int folder, const std::function<void(const char*)>& visit);

/// Empty if `name` is not a link.
std::optional<std::string> read_link(int folder, const std::string& name);

bool is_taken(int folder, const std::string& name);

/// Only for use as the folder of other calls. Invalid, with `errno` set, unless `name` is a folder.
Fd enter_folder(int folder, const std::string& name);

void remove_tree(int folder, const char* name);

/// `path` below `folder`, either of which may be empty.
std::string join_path(std::string_view folder, std::string_view path);

/// For messages: "'data/a.csv' on the host".
std::string on_the_host(std::string_view path);

/// "can't ACTION 'PATH' on the host: ...", with the code that fits the cause.
OperationDataError file_error(std::string_view action, std::string_view path,
                              const std::system_error& cause);

} // namespace holdfast
