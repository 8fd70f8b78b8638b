#include "tests/unit/text_samples.hpp"

#include <gmock/gmock.h>

namespace holdfast {
namespace {

using namespace samples;
using testing::HasSubstr;
using testing::Not;

TEST(TextMasking, EveryKindOfTokenIsMaskedWhole) {
  for (const std::string& token : tokens()) {
    EXPECT_EQ(clean(token), mask) << token;
    EXPECT_EQ(clean("got " + token + ". Next"), "got [REDACTED]. Next");
    EXPECT_EQ(clean("'a\\n" + token + "\\n'"), "'a\\n[REDACTED]\\n'");
    EXPECT_EQ(clean("a\033[31m" + token + "\033[0m\n"), "a[REDACTED]\n");
    EXPECT_EQ(clean("\\x1b[1;31m" + token), "\\x1b[1;31m[REDACTED]");
  }
}

TEST(TextMasking, AKeyNeedNotLookRandom) {
  for (const std::string prefix : {"sk-", "sk-proj-", "sk-ant-api03-", "github_pat_", "pypi-"})
    for (const char filler : {'a', 'A', '0'})
      EXPECT_EQ(clean(prefix + std::string(40, filler)), mask) << prefix << filler;
  EXPECT_EQ(clean("ASIA" + std::string(16, 'Q')), mask);
}

TEST(TextMasking, OnlyTheValueOfAnAssignmentHeaderOrUrlChanges) {
  for (const auto& [before, secret, after] : placed_secrets())
    EXPECT_EQ(clean(before + secret + after), before + "[REDACTED]" + after);
}

TEST(TextMasking, ATokenInsideAWordShowsOnlyTwoLettersOfItsPrefix) {
  EXPECT_EQ(clean("aaaa" + github_token()), "aaaagh[REDACTED]");
}

TEST(TextMasking, KeysWithNothingBetweenThemAreAllMasked) {
  for (const std::string& token : {github_token(), "glpat-" + noise(20), "hf_" + noise(34),
                                   "AKIA" + noise(16, capitals), "sk_live_" + noise(24)})
    EXPECT_EQ(clean(repeated(token, 30) + " end"), "[REDACTED] end") << token;
}

TEST(TextMasking, CodeAndProseStayAsTheyAre) {
  const std::vector<std::string> texts{
      "MAX_TOKENS=100 max_tokens=128000000 total_tokens: 123456789",
      R"(f"postgresql://{u}:{p}@{h}" 'mysql://%s:%s@h' amqp://u:${PASSWORD}@h u://a:****@h)",
      "http://localhost:8080/a@b ssh://git@host:22/x http://h:80,me@example.org",
      "+1 415 555 0100, 9fceb02d0ae598e95dc970b74767f19372d61af8",
      "123e4567-e89b-12d3-a456-426614174000 schema.am_monthly_totals_2026",
      "token = self.tokenizer.eos_token; api_key=os.environ['KEY']; secret = load_secret_v2()",
      "password = getpass.getpass(); login(password=password, token=access_token_v2)",
      "def login(password: Optional[str] = None, token: SecretStr = default_token): pass",
      "Password: required. The token: expired. Authorization: Bearer token is missing",
      "headers = {'Authorization': f'Bearer {token}', 'X-Api-Key': api_key}",
      "API_KEY=$OPENAI_API_KEY TOKEN=<your-token-here> PASSWORD=******** SECRET=${SECRET}",
      "PWD=/home/me/src2 KEY_FILE=/etc/ssl/k2.pem TOKEN_URL=https://a.example/v2/token",
      "sorted(rows, key=itemgetter(0)); SORT_KEY=created_at; monkey=Zq8vN2xLp0Rt5Yw7",
      "{'Key': 'logs/2026/01/02/App3.log', 'key': '123e4567-e89b-12d3-a456-426614174000'}",
      "tokenizer=bert-base-uncased2 eos_token='<|endoftext|>' token_type=access_token2",
      "author=JohnSmith1984x passed=1234567 bypass=feature123",
      "task-9fceb02d0ae598e95dc970b74767f193 sk-learn-is-a-library-for-machine-learning",
      "hf_hub_download npm_config_registry pypi-publish-workflow-for-trusted-publishers",
      "['password', 'address_line_2', 'token', 'last_login_time'] os.getenv('API_KEY', "
      "'not-set-yet')",
      "Socks5Auth = exports.Socks5Auth",
      "ASIAPACIFICREGIONALOFFICE",
      std::string("if line == '-----BEGIN PRIVATE") + " KEY-----':\n    inside = True\n",
      "-----BEGIN CERTIFICATE-----\n" + noise(64) + "\n-----END CERTIFICATE-----\n"};
  for (const std::string& text : texts)
    EXPECT_EQ(clean(text), text);
}

TEST(TextMasking, APrivateKeyIsMaskedHoweverItIsPrinted) {
  for (const std::string newline :
       {"\r\n", "\\n", "\\\\n", "\n    ", " ", "\\n', '", "\n12:00:01 INFO "})
    EXPECT_EQ(clean("<" + private_key(newline) + ">\nnext"), "<[REDACTED]>\nnext") << newline;

  std::string encrypted = private_key();
  encrypted.insert(encrypted.find('\n'), "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,00FF\n");
  EXPECT_EQ(clean(encrypted), mask);
}

TEST(TextMasking, APrivateKeyWithoutItsEndDoesNotHideWhatFollows) {
  const std::string key = private_key();
  EXPECT_EQ(clean(key.substr(0, key.find("c2hv")) + "All done.\n"), "[REDACTED]\nAll done.\n");
}

TEST(TextMasking, ASecretLongerThanTheLookAheadIsMaskedToItsEnd) {
  EXPECT_EQ(clean("TOKEN=" + noise(100'000) + " next"), "TOKEN=[REDACTED] next");
  for (const std::string newline : {"\n", "\\n", "\n  "})
    EXPECT_THAT(clean(private_key(newline, 1000) + "\nnext"),
                testing::MatchesRegex("\\[REDACTED\\][-A-Z ]*\nnext"));
  const std::string value = noise(50'000);
  EXPECT_EQ(clean("<" + value + ">", Secrets({value})), "<[REDACTED]>");
}

TEST(TextMasking, ExactValuesAreMaskedEvenInsideWordsAndWhereTheyOverlap) {
  const Secrets secrets({"open sesame", "sesame seed", "", "1"});
  EXPECT_EQ(clean("reopen sesame seeds 1", secrets), "re[REDACTED]s 1");
  EXPECT_EQ(clean("open ses", secrets), "open ses");
}

TEST(TextMasking, AnExactValueIsFoundQuotedAndLineByLine) {
  const Secrets secrets({"first line\n}\nit's a \\ line\n"});
  EXPECT_EQ(clean("first line\n}\nit's a \\ line\n", secrets), "[REDACTED]\n");
  EXPECT_EQ(clean(R"("first line\n}\nit's a \\ line\n")", secrets), R"("[REDACTED]\n")");
  EXPECT_EQ(clean("1: first line\r\n2: }\r\n", secrets), "1: [REDACTED]\r\n2: }\r\n");
}

TEST(TextMasking, AFloodOfInvisibleCharactersInsideASecretHidesNothing) {
  EXPECT_EQ(clean(github_token().insert(10, repeated("\u200B", 50'000))), mask);
}

TEST(TextMasking, TextThatKeepsBeginningSecretsDoesNotStallOrHideARealOne) {
  for (const std::string_view bait : {"eyJ", "token=", "://a:", "sk-a-", "-----BEGIN "})
    EXPECT_THAT(clean(repeated(bait, 20'000) + " " + github_token()), Not(HasSubstr(noise(36))));
}

TEST(TextStreaming, OrdinaryOutputIsShownWithoutWaitingForANewline) {
  for (const std::string_view text :
       {"hi", "Loading", "first", "step 1", "Password: ", "press a key", "...", "50%\r",
        " 40%|████      | 4/10 [00:04<00:06, 1.00it/s]"})
    EXPECT_EQ(CapturedText().append(text).size(), text.size()) << text;
}

TEST(TextStreaming, OnlyWhatCouldBeginASecretIsHeldBack) {
  CapturedText text;
  EXPECT_EQ(text.append("a ghp_abc"), "a ");
  EXPECT_EQ(text.append(" API_KEY=ab"), "ghp_abc API_KEY=");
  EXPECT_EQ(text.finish(), "ab");
}

TEST(TextStreaming, NoMoreThanSixteenKibibytesAreHeldBack) {
  const std::string raw = "http://h:" + std::string(16 * 1024, '1');
  EXPECT_EQ(CapturedText().append(raw).size(), raw.size());
}

} // namespace
} // namespace holdfast
