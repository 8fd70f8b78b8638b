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

void expect_unchanged(std::initializer_list<std::string> texts) {
  for (const std::string& text : texts)
    EXPECT_EQ(clean(text), text);
}

TEST(TextMasking, NumbersMeasurementsDatesAndVersionsStayWhateverTheirName) {
  for (const std::string name :
       {"token_loss=", "ms_per_token: ", "backward_pass: ", "low_pass=", "TOKEN=", "api_key: ",
        "'password': '", "'password_changed': '", "--secret "})
    for (const std::string value :
         {"1.2345e-05", "12.345ms", "0.004512", "1000.0", "-1,234,567.5", "98.76%", "1234.5tok/s",
          "512MiB", "1h30m15s", "2024-01-01", "2024-01-01T12:30:00.123Z", "01-Jan-2024",
          "v1.2.3-rc1", "10.0.0.1:8080"})
      EXPECT_EQ(clean(name + value), name + value);
  expect_unchanged({"{'password': 1234567, 'secret': 7654321}"});
}

TEST(TextMasking, WordsAndIdentifiersMadeOfWordsStay) {
  for (const std::string name :
       {"{'token': '", "auth: ", "prior_authorization: ", "key=", "tokens: ['", "password_policy="})
    for (const std::string value :
         {"covid-19", "oauth2-pkce", "PA-2024-001234", "Llama-3.1-8B-Instruct", "ResNet50V2",
          "internationalization", "Qwen2ForCausalLM", "ENSG00000139618", "PA20240012345678",
          "encoder.layers.11.k_proj", "Ġtransformer2", "@someone1984"})
      EXPECT_EQ(clean(name + value), name + value);
  expect_unchanged({"{'password_hash_algo': 'sha256'}", "password: pbkdf2_sha256",
                    "PASS: suite/i386/pr21231a", "{'password': 'Enter your password'}",
                    "{'password': ['This field is required.']}", "print(f'password={password!r}')",
                    "socks5://<user>:<password>@proxy-host",
                    "npm_someVeryLongCamelCaseIdentifierName", "API_KEY=your-api-key-here",
                    "Bad token: org.example.Proxy@2bd79ce"});
}

TEST(TextMasking, DnaAndProteinSequencesStay) {
  const std::string protein = noise(60, "ACDEFGHIKLMNPQRSTVWY");
  expect_unchanged({"ACCATGGTGAGCAAGGGCGA", "ACCA" + std::string(16, 'A'),
                    "token: " + noise(30, "ACGT"), "{'token': '" + protein + "'}"});
  for (const std::string prefix : {"AKIA", "ASIA", "ACCA"})
    expect_unchanged({protein + prefix + protein, prefix + protein, prefix + protein.substr(0, 16),
                      protein + prefix + protein.substr(0, 14) + "60"});
}

TEST(TextMasking, OpaqueValuesThatGiveNoAccessStay) {
  for (const std::string name : {"next_page_token", "NextToken", "continuationToken", "public_key",
                                 "token_id", "idempotency_key"})
    expect_unchanged({"{'" + name + "': '" + noise(40) + "'}"});
  expect_unchanged({"docker://ubuntu:22.04@sha256:" + noise(64, "0123456789abcdef"),
                    "Cookie: theme=dark; lang=en-GB", "{'PWD': '/scratch/" + noise(20) + "'}"});
}

TEST(TextMasking, OptionsThatTakeNoSecretStay) {
  expect_unchanged({"mkdir -p build2024 && ssh -p 2222 box",
                    "docker run --name mysql -p3306:3306 -u 1000:1000 image",
                    "mysql -u ada -p shop2024", "curl example.org | sort -u a:bcdef",
                    "docker compose -p shop2024 up", "  --password    non-interactive login",
                    "tool --token-file token2024.txt --password --verbose2",
                    "Use the --password option, or --token TOKEN.",
                    "tool --token $TOKEN --max-tokens 1000000 --secret=my-secret"});
}

TEST(TextMasking, EachSecretInAListOrACookieIsMaskedAndCounted) {
  const std::string raw = "{\"api_keys\": [\n  \"" + noise(32) + "\",\n  \"\",\n  \"" +
                          noise(32, alphanumerics, 2) + "\"\n]}\nCookie: a=" + noise(32) +
                          "; b=1; c=" + noise(24);
  std::size_t masked = 0;
  EXPECT_EQ(clean_text(raw, {}, 1000, &masked),
            "{\"api_keys\": [\n  \"[REDACTED]\",\n  \"\",\n  \"[REDACTED]\"\n]}\nCookie: "
            "a=[REDACTED]; b=1; c=[REDACTED]");
  EXPECT_EQ(masked, 4U);
}

TEST(TextMasking, ACarriageReturnInsideATokenHidesNothing) {
  for (const std::string& token : {github_token(), "sk-" + noise(48), "AKIA" + noise(16, capitals)})
    for (std::size_t at = 2; at + 4 < token.size(); ++at)
      EXPECT_EQ(clean("a " + std::string(token).insert(at, "\r") + " b"), "a [REDACTED] b") << at;
  EXPECT_EQ(clean(github_token().insert(1, "\r")), "g\r[REDACTED]");
  EXPECT_EQ(clean("AKIA\r" + noise(15, capitals) + "\r7"), mask);
  EXPECT_EQ(clean(github_token() + "\rLoading 5%\r"), "[REDACTED]\rLoading 5%\r");
}

TEST(TextMasking, AnExactValueIsFoundEscapedForHtmlUrlsAndJson) {
  const Secrets secrets({"a&b <\"é'/😀"});
  for (const std::string_view spelling :
       {"a&amp;b &lt;&quot;é&#x27;/😀", "a&amp;b &lt;\"é'/😀", "a%26b+%3C%22%C3%A9%27%2F%F0%9F%98%80",
        R"(a&b <\"\u00e9'/\ud83d\ude00)", R"(a&b <\\\"\\u00e9'/\\ud83d\\ude00)"})
    EXPECT_EQ(clean(spelling, secrets), mask) << spelling;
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
  for (const std::string_view bait : {"eyJ", "token=", "://a:", "sk-a-", "-----BEGIN ",
                                      "password='", "keys:[", "cookie:a=", " -p"})
    EXPECT_THAT(clean(repeated(bait, 20'000) + " " + github_token()), Not(HasSubstr(noise(36))));
}

TEST(TextMasking, ReplacementsAreCountedAcrossGapsAndTexts) {
  CapturedText text;
  EXPECT_EQ(text.masked(), 0U);
  text.append(github_token() + github_token() + " [REDACTED] " + github_token() + "\n");
  EXPECT_EQ(text.masked(), 2U);
  text.skip(100);
  text.append("broken line\n" + github_token());
  text.finish();
  EXPECT_EQ(text.masked(), 3U);

  std::size_t masked = 5;
  clean_text("a " + github_token(), {}, 100, &masked);
  EXPECT_EQ(masked, 6U);
}

TEST(TextMasking, WithMaskingOffTextIsRepairedAndStrippedButNothingIsHiddenOrHeldBack) {
  CapturedText text(Secrets::unmasked());
  EXPECT_EQ(text.append("\033[1m\xff" + github_token() + " ghp_"),
            "\uFFFD" + github_token() + " ghp_");
  text.skip(100);
  text.append("broken line\nnext");
  EXPECT_THAT(std::string(text.finish()), testing::EndsWith("broken line\nnext"));
  EXPECT_EQ(text.masked(), 0U);
}

TEST(TextStreaming, OrdinaryOutputIsShownWithoutWaitingForANewline) {
  for (const std::string_view text :
       {"hi", "Loading", "first", "step 1", "Password: ", "press a key", "...", "50%\r", "3 it/s\r",
        "Checking auth status...", " 40%|████      | 4/10 [00:04<00:06, 1.00it/s]"})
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
