#pragma once

#include "protocol/model/event.hpp"
#include "protocol/model/request.hpp"

// What the history keeps of settings and requests: enough to replay them, and none of their text.
namespace holdfast {

Facts settings_facts(const Settings& settings);
Facts request_facts(const CellRequest& request, const Settings& settings);

/// Such as `ssh-3fa2c1`. A backend's address can hold a password.
std::string backend_label(const BackendAddress& backend);

} // namespace holdfast
