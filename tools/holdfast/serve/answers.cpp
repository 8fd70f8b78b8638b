#include "tools/holdfast/serve/answers.hpp"

#include "protocol/base/json_tree.hpp"
#include "protocol/schema/answer_json.hpp"

namespace holdfast::cli {

std::string sessions_answer(const std::vector<SessionInfo>& sessions) {
  Json list = Json::array();
  for (const SessionInfo& info : sessions) {
    list.push_back(json_of(info));
  }
  return json_text({{"sessions", std::move(list)}});
}

} // namespace holdfast::cli
