// Reads and writes a commit record as JSON. The text comes from a store that others can write to,
// so the parser refuses any name that would lead out of its folder.
#include "storage/commit/commit_record.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <nlohmann/json.hpp>

namespace iskra::detail {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;

[[noreturn]] void throw_outside(const std::string& path) {
  throw IoError(path + " is damaged: it names a file outside its folder");
}

}  // namespace

CommitRecord CommitRecord::parse(std::string_view text, const std::string& path) try {
  const Json json = Json::parse(text);
  if (json.at("version") != kVersion) {
    throw IoError(path + " was written by a later release of Iskra; use that one");
  }
  const auto path_in_folder = [&](const Json& value) {
    std::string found = value;
    const Fields names = split(found, '/');
    const auto leads_out = [](std::string_view name) {
      return name.empty() || name == "." || name == ".." || name.find('\0') != std::string::npos;
    };
    if (found.starts_with('.') || std::ranges::any_of(names, leads_out)) throw_outside(path);
    return found;
  };
  const auto name = [&](const Json& value) {
    std::string found = path_in_folder(value);
    if (found.find('/') != std::string::npos) throw_outside(path);
    return found;
  };
  CommitRecord record{name(json.at("token")),
                      json.at("overwrite") ? SaveMode::kOverwrite : SaveMode::kErrorIfExists};
  for (const Json& part : json.at("parts").get_ref<const Json::array_t&>()) {
    record.parts.push_back({name(part.at("staged")), path_in_folder(part.at("name")),
                            part.at("size"), part.at("upload")});
  }
  if (json.contains("replaced")) {
    record.mode = SaveMode::kAppend;
    record.had_success_mark = json.at("had_success");
    for (const Json& old : json.at("replaced").get_ref<const Json::array_t&>()) {
      record.replaced.push_back(path_in_folder(old));
    }
  }
  if (json.contains("receipt")) record.receipt = name(json.at("receipt"));
  return record;
} catch (const Json::exception& error) {
  throw IoError(fmt::format("{} is damaged: {}", path, error.what()));
}

std::string CommitRecord::text() const {
  Json list = Json::array();
  for (const StagedPart& part : parts) {
    list.push_back({{"name", part.final_name},
                    {"size", part.size},
                    {"staged", part.staged_name},
                    {"upload", part.upload}});
  }
  Json json{{"version", kVersion},
            {"token", token},
            {"overwrite", mode == SaveMode::kOverwrite},
            {"parts", std::move(list)}};
  if (mode == SaveMode::kAppend) {
    json["replaced"] = replaced;
    json["had_success"] = had_success_mark;
  }
  if (!receipt.empty()) json["receipt"] = receipt;
  return json.dump();
}

}  // namespace iskra::detail
