#pragma once

#include "protocol/text/captured_text.hpp"

#include <random>
#include <string>
#include <vector>

/// Made-up secrets. They are put together at run time so that no scanner finds one in the source.
namespace holdfast::samples {

inline constexpr std::string_view mask = "[REDACTED]";
inline constexpr std::string_view capitals = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567";
inline constexpr std::string_view alphanumerics =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789";

inline std::string noise(std::size_t length, std::string_view alphabet = alphanumerics,
                         unsigned seed = 1) {
  std::mt19937 random(seed);
  std::string text(length, ' ');
  for (char& c : text)
    c = alphabet[random() % alphabet.size()];
  return text;
}

inline std::string repeated(std::string_view text, std::size_t times) {
  std::string result;
  while (times-- > 0)
    result += text;
  return result;
}

inline std::string github_token() {
  return "ghp_" + noise(36);
}

inline std::string private_key(const std::string& newline = "\n", unsigned lines = 25) {
  const std::string label = std::string("RSA PRIVATE") + " KEY-----";
  std::string key = "-----BEGIN " + label + newline;
  for (unsigned line = 0; line < lines; ++line)
    key += noise(64, alphanumerics, line) + newline;
  return key + "c2hvcnQ=" + newline + "-----END " + label;
}

/// Each is secret from its first byte to its last.
inline std::vector<std::string> tokens() {
  return {github_token(),
          "github_pat_" + noise(22) + "_" + noise(59),
          "glpat-" + noise(20),
          "sk-" + noise(48),
          "sk-proj-" + noise(74) + "_-" + noise(74),
          "sk-ant-api03-" + noise(93) + "AA",
          "AKIA" + noise(16, capitals),
          "ASIA7" + noise(15, capitals),
          "AIza" + noise(35),
          "ya29." + noise(120),
          "xoxb-" + noise(12, "0123456789") + "-" + noise(24),
          "xapp-1-" + noise(40),
          "sk_live_" + noise(24),
          "rk_test_" + noise(99),
          "hf_" + noise(34),
          "npm_" + noise(36),
          "pypi-AgE" + noise(170),
          "eyJ" + noise(33) + ".eyJ" + noise(80) + "." + noise(43),
          "gsk_" + noise(52),
          "dckr_pat_" + noise(27),
          "SG." + noise(22) + "." + noise(43),
          private_key()};
}

/// A secret that is known by what surrounds it.
struct Placed {
  std::string before;
  std::string secret;
  std::string after;
};

inline std::vector<Placed> placed_secrets() {
  const std::string opaque = noise(20);
  return {{"SERVICE_API_KEY=", opaque, " MAX_TOKENS=100"},
          {"export DB_PASSWORD='", "tr0ub4dor&3", "'"},
          {"PGPASSWORD=", "correct-horse", " psql"},
          {"STRIPE_KEY=", noise(32, "0123456789abcdef"), ""},
          {"aws_secret_access_key = ", "/" + noise(19) + "+" + noise(19), "\n"},
          {R"({"clientSecret": ")", opaque, R"(", "n": 1})"},
          {R"({\"access_token\": \")", opaque, R"(\"})"},
          {"os.environ['HF_TOKEN'] = '", opaque, "'"},
          {"Config(password=", "hunter22", ", port=1)"},
          {"'A=1\\nTOKEN=", opaque, "\\nB=2'"},
          {"GET /v1?key=", opaque, "&q=1"},
          {"--auth-token=", opaque, ""},
          {"_authToken=", "123e4567-e89b-12d3-a456-426614174000", ""},
          {"X-Api-Key: ", opaque, "\r\n"},
          {"Authorization: Basic ", "dTpwdw==", "\r\n"},
          {"{'Authorization': 'Bearer ", "abc123", "'}"},
          {"[('Authorization', 'Bearer ", "abc123", "')]"},
          {"[(b'x-api-key', b'", opaque, "')]"},
          {R"([["DB_PASSWORD",")", opaque, R"("]])"},
          {"authorization: ", opaque, ""},
          {"sent Bearer ", opaque, " twice"},
          {"postgresql://u:", "hunter22", "@h"},
          {"redis://:", "p@ss:w0rd", "@h:6379/0"},
          {"https://hooks.slack.com/services/", "T000/B000/" + noise(24), ""},
          // Passwords that people and generators choose
          {"DB_PASSWORD=", "Xk7&mQ2vLp9zR4tW", "\n"},
          {"run with DB_PASSWORD=", "Xk7&mQ2(Lp;9zR,4t", " now"},
          {"SECRET_KEY=", "dev-k#2(x@q!7&z)w$9_v", "\n"},
          {"password: ", "Summer_2024", "\n"},
          {"{'password': '", "$uperSecret!", "'}"},
          {"{'password': '", "12345678", "'}"},
          {"{'password': '", "May2024", "'}"},
          {"{'user': 'ada', 'pass': '", "hunter22", "'}"},
          {"password = \"", "correct horse battery staple", "\"\n"},
          {R"({"password": ")", R"(it's \"4\" me\\)", R"(", "n": 1})"},
          {"Server=db;Pwd=", "Winter#24", ";Database=shop"},
          {"ALTER USER ada PASSWORD '", "hunter22", "';"},
          {"machine example.org login ada password ", "Winter#24", "\n"},
          // Names, lists and tables
          {"GITHUB_PAT=", opaque, "\n"},
          {"SECRET_KEY_BASE: ", noise(64, "0123456789abcdef"), "\n"},
          {"Your API key is ", opaque, "\n"},
          {R"({"api_keys": [")", opaque, R"("]})"},
          {"api_keys:\n  - ", opaque, "\nport: 1"},
          {"{'api_keys': {'search': '", opaque, "'}}"},
          {"auth=('ada', '", opaque, "')"},
          {"- name: DB_PASSWORD\n  value: ", "hunter22", "\n"},
          {"api_key    ", opaque, "\ndtype: object"},
          {"private_key: >-\n  ", opaque, "\nport: 1"},
          // Nested and escaped notations
          {R"("{\"a\": \"{\\\"token\\\": \\\")", opaque, R"(\\\"}\"}")"},
          {"{&#x27;password&#x27;: &#x27;", "Xk7&amp;mQ2&lt;v", "&#x27;}"},
          {"<pre>password=", "Xk7&amp;mQ2v", "</pre>"},
          {"<th>password</th>\n  <td>", "Xk7&amp;mQ2v", "</td>"},
          {"<password>", "hunter22", "</password>"},
          {R"(<Pass encoding="base64">)", opaque, "</Pass>"},
          {"can't reach cmd:tool --token ", "abc123madeup456", ": refused"},
          {R"(<add key="ApiKey" value=")", opaque, R"("/>)"},
          {"next=%2Fa%3Ftoken%3D", opaque, "%26b%3D1"},
          // Headers and URLs
          {"{'Authorization': 'Bearer '\n                  '", opaque, "'}"},
          {"{&quot;Authorization&quot;: &quot;Basic ", "dTpwdw==", "&quot;}"},
          {"Cookie: theme=dark; sid=", opaque, "; lang=en"},
          {"Set-Cookie: session=", opaque, "; Path=/; HttpOnly"},
          {"https://", noise(40, "0123456789abcdef"), "@example.org/a.git"},
          {"https://", opaque, ":x-oauth-basic@example.org/a.git"},
          {"postgresql://u:", "hun/ter22", "@h/db"},
          {"https://a.example/b?sv=2024&sig=", opaque + "%3D", "&sp=r"},
          // Command lines
          {"cmd:kubectl --token ", "abc123madeup456", " exec -i pod --"},
          {"tool --password=", "swordfish", " run"},
          {"tool --api-key '", opaque, "' run"},
          {"['tool', '--password', '", "hunter22", "']"},
          {"curl -s -u ada:", "swordfish", " https://example.org"},
          {"['curl', '--user', 'ada:", "open wide", "']"},
          {"mysql -u ada -p", "swordfish", " shop"},
          {"cmd:sshpass -p ", "swordfish", " ssh -p 2222 box"},
          {"docker login -u ada -p ", "swordfish", " example.org"},
          {"/usr/bin/redis-cli -h db -a ", "swordfish", " ping"}};
}

inline std::string clean(std::string_view raw, const Secrets& secrets = {}) {
  return clean_text(raw, secrets, 10'000'000);
}

} // namespace holdfast::samples
