#include "driver/report/secrets.h"

#include <gmock/gmock.h>

#include <random>

namespace iskra::detail::ui {
namespace {

Secrets secrets_of(const std::string& name, const std::string& value) {
  return Secrets(Settings(Conf().set(name, value).set("iskra.ui.showAppSettings", "true")));
}

std::string hidden_in(const std::string& text) { return Secrets(Settings(Conf())).hidden_in(text); }

TEST(Secrets, TheProgramsOwnSettingsAreShownOnlyOnRequest) {
  Conf conf;
  conf.set("app.plain", "one").set("app.spark.foo", "two").set("iskra.log.level", "info");
  const Secrets secrets{Settings(conf)};
  EXPECT_THAT(
      secrets.visible_settings(),
      testing::ElementsAre(testing::Pair("app.plain", "***"), testing::Pair("app.spark.foo", "***"),
                           testing::Pair("iskra.log.level", "info")));
  EXPECT_EQ(secrets.hidden_in("one and two"), "one and two");
  EXPECT_EQ(secrets_of("app.plain", "one").visible_settings().at("app.plain"), "one");
}

TEST(Secrets, AreKnownByTheirNames) {
  for (const char* name :
       {"app.apiKey", "app.APIKey", "app.apikey", "app.db.pwd", "app.DB_PASS", "app.dbPass",
        "app.dbpass", "app.db.pw", "app.dbPw2", "app.authorization", "app.PGPASSWORD",
        "app.authtoken", "app.sas", "app.spark.hadoop.fs.s3a.secret.key",
        "app.fs.azure.account.key.lake.dfs.core.windows.net"}) {
    const Secrets secrets = secrets_of(name, "sesame");
    EXPECT_EQ(secrets.visible_settings().at(name), "***") << name;
    EXPECT_EQ(secrets.hidden_in("refused sesame"), "refused ***") << name;
  }
  for (const char* name : {"app.author", "app.passes", "app.bypass"})
    EXPECT_EQ(secrets_of(name, "x").visible_settings().at(name), "x") << name;
}

TEST(Secrets, AKeyOfUnknownKindIsOneIfItsValueLooksGenerated) {
  for (const char* value : {"sk_live_51HxQ2", "qWeRtYuIoPaSdF", "abcdefghijklmnopqrstuvwxyz"})
    EXPECT_EQ(secrets_of("app.stripeKey", value).hidden_in(value), "***") << value;
}

TEST(Secrets, KeysOfRecordsStayReadableInErrors) {
  for (const auto& [name, value] :
       std::vector<std::pair<std::string, std::string>>{{"app.partitionKey", "customer_id"},
                                                        {"app.SORT_KEY", "address_line1"},
                                                        {"app.join.keys", "shop2,day"},
                                                        {"app.key", "customerId"},
                                                        {"app.keyColumn", "sha256"},
                                                        {"app.keyword", "invoice"},
                                                        {"app.tokenizer", "whitespace"},
                                                        {"app.maxTokens", "100000"},
                                                        {"app.authMode", "kerberos"},
                                                        {"app.passwordFile", "/etc/login"},
                                                        {"app.useAuth", "true"}}) {
    const std::string error = "KeyError: '" + value + "'";
    EXPECT_EQ(secrets_of(name, value).hidden_in(error), error) << name;
  }
}

TEST(Secrets, AreKnownByTheirFormInASettingOrAnError) {
  // Each has % in place of the secret.
  for (const std::string form : {"host=db password='%'",
                                 R"({"password": "%"})",
                                 R"({"token":"%"})",
                                 "{'secret': '%'}",
                                 R"({\"password\": \"%\"})",
                                 "password = %",
                                 "password: %",
                                 "Password:%",
                                 "db_pw\t= %;a=b",
                                 "user: ada\npassword: %\n",
                                 "PWD={%};UID=ada",
                                 ":password => '%'",
                                 "<password>%</password>",
                                 "Authorization: Bearer %",
                                 "Authorization: Basic %",
                                 "--password % -v",
                                 "--db-pass=%",
                                 "--api-key %",
                                 "postgres://ada:%@db",
                                 "redis://:%@cache",
                                 "jdbc:oracle:thin:scott/%@db",
                                 "jdbc:oracle:thin:scott/%@//db:1521/sales",
                                 "sqlplus scott/%@db",
                                 "ada:%@tcp(db:3306)/sales",
                                 "https://host/a?sig=%&x=1",
                                 "password=\"%"}) {
    const auto with = [&](const char* value) {
      return std::string(form).replace(form.find('%'), 1, value);
    };
    for (const char* secret : {"x", "hunter2"}) {
      EXPECT_EQ(secrets_of("app.x", with(secret)).visible_settings().at("app.x"), "***") << form;
      EXPECT_EQ(hidden_in(with(secret)), with("***"));
    }
    EXPECT_EQ(secrets_of("app.x", with("hunter2")).hidden_in("bad hunter2"), "bad ***") << form;
  }
  EXPECT_EQ(hidden_in("password='two hidden words' pw=sesame; sesame?"),
            "password='***' pw=***; ***?");
  EXPECT_EQ(hidden_in("https://ghp_16C7e42F@git.example.com"), "https://***@git.example.com");
}

TEST(Secrets, OrdinaryErrorsAreLeftAlone) {
  for (const char* text :
       {"no such key: customer17", "KeyError: 'order_2024'", "unexpected token: while",
        "{'key': 'customer_id'}", "partition_key=2024-01-01", "map at auth.cpp:12",
        "cannot open /run/secrets: No such file", "Token::parse failed", "ada@example.com",
        "abfs://lake@account.dfs.core.windows.net/sales", "team/job@sha256:0123",
        "reduce_by_key at job.cpp:7", "std::pair<Key, Token> is too large"}) {
    EXPECT_EQ(hidden_in(text), text);
  }
}

TEST(Secrets, AShortOneIsHiddenWhereItStandsAlone) {
  EXPECT_EQ(secrets_of("app.dbPass", "cat").hidden_in("'cat' cannot concatenate"),
            "'***' cannot concatenate");
}

TEST(Secrets, AreHiddenWhenQuoted) {
  EXPECT_EQ(secrets_of("app.token", R"(back\slash)").hidden_in(R"(KeyError: 'back\\slash')"),
            "KeyError: '***'");
}

TEST(Secrets, AMarkedOneIsHiddenAfterAnyText) {
  constexpr std::array kPieces{"password", "key", "=", ":",   " ",  "\"",     "'",
                               "\\",       "@",   "/", "://", "--", ">",      "<",
                               "{",        "}",   "x", "=>",  "\n", "Bearer", "jdbc:oracle:"};
  const Secrets secrets{Settings(Conf())};
  for (unsigned seed = 0; seed < 5000; ++seed) {
    std::mt19937 random(seed);
    std::string text;
    for (auto pieces = random() % 12; pieces > 0; --pieces)
      text += kPieces.at(random() % kPieces.size());
    (void)secrets.hidden_in(text);
    text += "\npostgres://ada:hunter2@db";
    ASSERT_THAT(secrets.hidden_in(text), testing::Not(testing::HasSubstr("hunter2")))
        << "seed " << seed;
  }
}

}  // namespace
}  // namespace iskra::detail::ui
