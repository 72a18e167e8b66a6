// The heuristics that recognise secrets. A name is split into words, and the lists below decide
// whether those words speak of a secret.
#include "driver/report/secret_patterns.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <string>

#include "core/base/strings.h"

namespace iskra::detail::ui {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;
constexpr std::size_t kLongestElement = 4096;  // Of XML, for its closing tag to be found.

// A word that holds one of these names a secret, as PGPASSWORD does.
constexpr auto kSecretStems =
    std::to_array<std::string_view>({"authoriz", "authoris", "credential", "passcode", "passphrase",
                                     "passwd", "password", "secret", "signature"});
// A word that ends in one of these names a secret, as dbpass and authtoken do, unless it is one of
// kOrdinaryWords.
constexpr auto kSecretEndings = std::to_array<std::string_view>(
    {"accesskey", "apikey", "auth", "cookie", "creds", "pass", "pw", "pwd", "token", "privatekey"});
constexpr auto kOrdinaryWords = std::to_array<std::string_view>(
    {"bypass", "compass", "lowpass", "highpass", "multipass", "onepass"});
// These name a secret only as whole words, since they are too short to look for inside others.
constexpr auto kSecretWords = std::to_array<std::string_view>({"jwt", "pin", "sas", "sig"});

// The word before "key" tells a credential, such as accessKey, from a key of records, such as
// partitionKey.
constexpr auto kSecretKeys = std::to_array<std::string_view>(
    {"access", "account", "api", "auth", "client", "encryption", "hmac", "licence", "license",
     "master", "private", "shared", "signing", "ssh", "ssl", "subscription", "tls"});
constexpr auto kRecordKeys = std::to_array<std::string_view>(
    {"bucket", "by", "cache", "dedup", "foreign", "group", "grouping", "hot", "join", "lookup",
     "merge", "order", "partition", "range", "record", "row", "shard", "shuffle", "sort"});
// A name that ends in one of these says something about a secret or a key, and does not hold it.
constexpr auto kDescriptions = std::to_array<std::string_view>(
    {"col",       "column", "columns", "count",    "dir",    "enabled", "error",
     "exception", "field",  "fields",  "file",     "format", "length",  "method",
     "mode",      "name",   "path",    "provider", "size",   "sock",    "type"});

// In an Authorization header, one of these comes before the secret.
constexpr auto kSchemes = std::to_array<std::string_view>({"basic", "bearer", "token"});

bool is_among(std::span<const std::string_view> words, std::string_view word) {
  return std::ranges::count(words, word) != 0;
}
bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }
bool is_lower(char c) { return c >= 'a' && c <= 'z'; }
bool is_digit(char c) { return c >= '0' && c <= '9'; }

// "app.dbPass2", "DB_PASS" and "APIKey" give {app, db, pass}, {db, pass} and {api, key}.
std::vector<std::string> words_of(std::string_view name) {
  std::vector<std::string> words;
  for (std::size_t at = 0; at < name.size(); ++at) {
    if (!is_upper(name[at]) && !is_lower(name[at])) continue;
    const char before = at == 0 ? ' ' : name[at - 1];
    const bool lower_follows = at + 1 < name.size() && is_lower(name[at + 1]);
    const bool continues = is_upper(name[at]) ? is_upper(before) && !lower_follows
                                              : is_upper(before) || is_lower(before);
    if (!continues) words.emplace_back();
    words.back() += lower_case(name.substr(at, 1));
  }
  return words;
}

bool is_secret_word(std::string_view word) {
  const auto is_inside = [&](std::string_view stem) { return word.find(stem) != kNowhere; };
  const auto is_ending = [&](std::string_view ending) { return word.ends_with(ending); };
  return std::ranges::any_of(kSecretStems, is_inside) || is_among(kSecretWords, word) ||
         (std::ranges::any_of(kSecretEndings, is_ending) && !is_among(kOrdinaryWords, word));
}

// Whether a value reads like a column's name, a list of such names, or a small number. A generated
// credential does not.
bool is_plain(std::string_view value) {
  constexpr std::size_t kLongestNumber = 9;
  constexpr std::size_t kLongestWord = 15;
  constexpr std::size_t kLettersPerWord = 3;
  if (std::ranges::all_of(value, is_digit)) return value.size() <= kLongestNumber;
  const auto is_allowed = [](char c) {
    return is_upper(c) || is_lower(c) || std::string_view("_-., ").find(c) != kNowhere;
  };
  if (!std::ranges::all_of(value, is_allowed)) return false;
  const std::vector<std::string> words = words_of(value);
  return words.size() <= value.size() / kLettersPerWord + 1 &&
         std::ranges::all_of(words, [](const auto& word) { return word.size() <= kLongestWord; });
}

enum class Secrecy { kNone, kDependsOnValue, kCertain };

Secrecy secrecy_of(std::string_view name) {
  const std::vector<std::string> words = words_of(name);
  if (words.empty() || is_among(kDescriptions, words.back())) return Secrecy::kNone;
  Secrecy secrecy = Secrecy::kNone;
  std::string_view before;
  for (const std::string& word : words) {
    const bool is_key = word == "key" || word == "keys";
    if (is_secret_word(word) || (is_key && is_among(kSecretKeys, before))) return Secrecy::kCertain;
    const bool is_doubtful = word.find("key") != kNowhere || word.find("token") != kNowhere;
    if (is_doubtful && !is_among(kRecordKeys, before)) secrecy = Secrecy::kDependsOnValue;
    before = word;
  }
  return secrecy;
}

bool is_name_character(char c) { return is_word_character(c) || c == '.' || c == '-'; }

std::string_view without_leading(std::string_view text, std::string_view characters) {
  return text.substr(std::min(text.find_first_not_of(characters), text.size()));
}

// The value at the start of a text: in quotes or braces, or up to a separator.
std::string_view value_at(std::string_view text) {
  for (const auto& [opening, closing] : {std::pair("\"", "\""), std::pair("'", "'"),
                                         std::pair("\\\"", "\\\""), std::pair("{", "}")}) {
    if (!text.starts_with(opening)) continue;
    text.remove_prefix(std::string_view(opening).size());
    std::size_t end = text.find(closing);
    while (end != kNowhere && end > 0 && text[end - 1] == '\\') end = text.find(closing, end + 1);
    return text.substr(0, end);
  }
  return text.substr(0, text.find_first_of("&; \t\r\n\"'"));
}

// The secret that follows `name`, if there is one. `rest` is the text after the name.
std::optional<std::string_view> secret_after(std::string_view name, std::string_view rest) {
  if (lower_case(name) == "bearer" && rest.starts_with(' ')) return value_at(rest.substr(1));
  const std::string_view unquoted = without_leading(rest, "\\\"'");
  const std::string_view join = without_leading(unquoted, " \t");
  const bool is_option = name.starts_with('-') && rest.starts_with(' ') && !join.starts_with('-');
  const bool is_element =
      rest.starts_with('>') && rest.substr(0, kLongestElement).find("</") != kNowhere;
  const bool has_colon =
      join.starts_with(':') && !join.starts_with("::") && !join.starts_with("://");
  if (!is_option && !is_element && !has_colon && !join.starts_with('=')) return std::nullopt;
  const Secrecy secrecy = secrecy_of(name);
  if (secrecy == Secrecy::kNone) return std::nullopt;

  std::string_view after = join;
  if (!is_option) after = without_leading(join.substr(join.starts_with("=>") ? 2 : 1), " \t");
  std::string_view value = is_element ? after.substr(0, after.find('<')) : value_at(after);
  if (is_among(kSchemes, lower_case(value)) && after.starts_with(value))
    value = value_at(without_leading(after.substr(value.size()), " "));

  // Sentences have colons too: "no such key: order17", "unexpected token: while", "auth.cpp:12".
  const bool may_be_prose = has_colon && unquoted.size() == rest.size();
  if (may_be_prose &&
      (lower_case(name) == "key" || name.ends_with(".cpp") || name.ends_with(".py")))
    return std::nullopt;
  const bool is_doubtful =
      secrecy == Secrecy::kDependsOnValue || (may_be_prose && name == "token" && value.size() < 6);
  return is_doubtful && is_plain(value) ? std::nullopt : std::optional(value);
}

// Finds the password in a login such as user:password@host. `run` has no spaces or quotes.
std::optional<std::string_view> password_of_login(std::string_view run) {
  const std::size_t at_sign = run.rfind('@');
  if (at_sign == kNowhere || run.substr(at_sign).starts_with("@sha256:")) return std::nullopt;
  std::string_view login = run.substr(0, at_sign);
  const auto after = [&](std::size_t join) {
    return join == kNowhere || join == 0 ? std::nullopt : std::optional(login.substr(join + 1));
  };
  if (const std::size_t oracle = login.find("jdbc:oracle:"); oracle != kNowhere)
    return after(login.find('/', oracle));
  if (const std::size_t scheme = login.find("://"); scheme != kNowhere) {
    const bool is_web = login.substr(0, scheme).ends_with("https");
    login.remove_prefix(scheme + 3);
    // Git hosts take a token in place of the user's name.
    if (is_web && login.find_first_of(":/") == kNowhere && !is_plain(login)) return login;
    const std::size_t colon = login.find(':');
    return colon == kNowhere ? std::nullopt : std::optional(login.substr(colon + 1));
  }
  // What is left is user:password@host or user/password@host, unless it is a path or an address.
  if (login.starts_with("mailto:") || std::ranges::count(login, '/') > 1) return std::nullopt;
  return after(login.find_first_of(":/"));
}

}  // namespace

bool is_word_character(char c) { return is_upper(c) || is_lower(c) || is_digit(c) || c == '_'; }

bool is_secret(std::string_view name, std::string_view value) {
  if (name == "PWD" || name == "OLDPWD") return false;  // The shell's directories.
  const Secrecy secrecy = secrecy_of(name);
  return secrecy == Secrecy::kCertain || (secrecy == Secrecy::kDependsOnValue && !is_plain(value));
}

std::vector<std::string_view> secrets_inside(std::string_view text) {
  std::vector<std::string_view> found;
  const auto end_of = [&](std::string_view part) {
    return part.data() + part.size() - text.data();
  };
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::size_t start = at;
    while (at < text.size() && is_name_character(text[at])) ++at;
    // A name after a slash is part of a closing tag or of a path, and what follows is not its
    // value, unless an equals sign does.
    const bool follows_slash = start > 0 && text[start - 1] == '/';
    if (at == start || (follows_slash && !text.substr(at).starts_with('='))) continue;
    const auto secret = secret_after(text.substr(start, at - start), text.substr(at));
    if (!secret || secret->empty()) continue;
    found.push_back(*secret);
    at = end_of(*secret);
  }
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view run = text.substr(at, text.find_first_of(" \t\r\n\"'", at) - at);
    if (const auto password = password_of_login(run); password && !password->empty())
      found.push_back(*password);
    at += run.size();
  }

  std::ranges::sort(found, {}, [](std::string_view part) { return part.data(); });
  std::vector<std::string_view> merged;
  for (const std::string_view part : found) {
    if (merged.empty() || part.data() - text.data() >= end_of(merged.back())) {
      merged.push_back(part);
    } else if (end_of(part) > end_of(merged.back())) {
      merged.back() = {merged.back().data(), part.data() + part.size()};
    }
  }
  return merged;
}

}  // namespace iskra::detail::ui
