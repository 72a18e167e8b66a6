// Reads and writes a commit record as JSON. The text comes from a store that others can write to,
// so the parser refuses any name that would lead out of its folder.
#include "storage/commit/commit_record.h"

#include <fmt/core.h>
#include <iskra/error.h>

#include <nlohmann/json.hpp>

namespace iskra::detail {
namespace {

using Json = nlohmann::json;

constexpr int kVersion = 1;

}  // namespace

CommitRecord CommitRecord::parse(std::string_view text, const std::string& path) try {
  const Json json = Json::parse(text);
  if (json.at("version") != kVersion) {
    throw IoError(path + " was written by a later release of Iskra; use that one");
  }
  const auto name = [&](const Json& value) {
    std::string found = value;
    if (found.empty() || found.starts_with('.') || found.find('/') != std::string::npos) {
      throw IoError(path + " is damaged: it names a file outside its folder");
    }
    return found;
  };
  CommitRecord record{name(json.at("token")),
                      json.at("overwrite") ? SaveMode::kOverwrite : SaveMode::kErrorIfExists};
  for (const Json& part : json.at("parts").get_ref<const Json::array_t&>()) {
    record.parts.push_back(
        {name(part.at("staged")), name(part.at("name")), part.at("size"), part.at("upload")});
  }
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
  return Json{{"version", kVersion},
              {"token", token},
              {"overwrite", mode == SaveMode::kOverwrite},
              {"parts", std::move(list)}}
      .dump();
}

}  // namespace iskra::detail
