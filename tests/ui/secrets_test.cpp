#include "driver/ui/secrets.h"

#include <gmock/gmock.h>

namespace iskra::detail::ui {
namespace {

Secrets secrets_of(const std::string& name, const std::string& value) {
  Conf conf;
  conf.set(name, value);
  return Secrets(conf);
}

TEST(Secrets, AreKnownByTheirNames) {
  for (const char* name : {"app.apiKey", "app.db.pwd", "app.DB_PASS", "app.authorization"})
    EXPECT_EQ(secrets_of(name, "x").visible_settings().at(name), "***") << name;
  for (const char* name : {"app.author", "app.passes", "app.bypass"})
    EXPECT_EQ(secrets_of(name, "x").visible_settings().at(name), "x") << name;
}

TEST(Secrets, AreKnownByTheirFormInASettingOrAnError) {
  for (const char* text :
       {"host=db password='two hidden words'", R"({"password": "hidden"})", R"({"token":"hidden"})",
        "{'secret': 'hidden'}", "Authorization: Bearer hidden", "--password hidden -v",
        "postgres://ada:hidden@db", "https://host/a?sig=hidden&x=1", "password=\"hidden"}) {
    EXPECT_EQ(secrets_of("app.x", text).visible_settings().at("app.x"), "***") << text;
    EXPECT_THAT(Secrets(Conf()).hidden_in(text), testing::Not(testing::HasSubstr("hidden")));
  }
  EXPECT_EQ(Secrets(Conf()).hidden_in("no such key: customer"), "no such key: customer");
}

TEST(Secrets, AreHiddenWhenQuoted) {
  EXPECT_EQ(secrets_of("app.token", R"(back\slash)").hidden_in(R"(KeyError: 'back\\slash')"),
            "KeyError: '***'");
}

}  // namespace
}  // namespace iskra::detail::ui
