#include "actors/platform/modal/bridge.hpp"

#include <cstdlib>

namespace holdfast {

Argv through_modal_bridge(std::string_view sandbox_id, const Argv& argv) {
  const char* const chosen = std::getenv("HOLDFAST_MODAL_PYTHON");
  Argv bridged{chosen != nullptr && *chosen != '\0' ? chosen : "python3", "-c",
               modal_bridge_program, std::string(sandbox_id)};
  bridged.insert(bridged.end(), argv.begin(), argv.end());
  return bridged;
}

} // namespace holdfast
