#pragma once

#include "protocol/base/event.hpp"
#include "protocol/schema/request.hpp"

// What the history keeps of settings and requests: enough to replay them, and none of their text.
namespace holdfast {

Facts settings_facts(const Settings& settings);
Facts request_facts(const CellRequest& request, const Settings& settings);

/// A name such as `ssh-3fa2c1`, used in place of the backend's address, which can hold a password.
std::string backend_label(const BackendAddress& backend);

} // namespace holdfast
