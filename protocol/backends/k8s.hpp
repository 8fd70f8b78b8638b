#pragma once

#include <string_view>

// What `k8s://` and `k8s-run://` share.
namespace holdfast {

/// Checks the namespace with which `name` begins, and returns what follows its slash. `syntax` is
/// for the `UsageError`.
std::string_view after_namespace(std::string_view name, std::string_view syntax);

} // namespace holdfast
