// Converts yaml-cpp's nodes to JSON, with limits that keep a malformed file from exhausting memory.
#include "kube/login/yaml.h"

#include <fmt/core.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <filesystem>
#include <fstream>
#include <sstream>
#include <utility>

#include "core/base/quote.h"
#include "iskra/error.h"

namespace iskra::detail::kube {
namespace {

using Style = YAML::EmitterStyle::value;
using Text = std::string;

constexpr std::size_t kMostBytes = std::size_t{16} << 20;

// Through aliases, a small file can describe a tree of endless depth or enormous breadth.
constexpr int kMostDepth = 100;
constexpr int kMostNodes = 1'000'000;

class Converter {
 public:
  explicit Converter(Scalars scalars) : scalars_(scalars) {}

  Json convert(const YAML::Node& node, int depth = 0) {
    if (depth > kMostDepth || ++nodes_ > kMostNodes) {
      throw YAML::Exception(node.Mark(), "it is nested too deeply, or its aliases never end");
    }
    if (node.IsScalar()) return scalar(node);
    if (node.IsMap()) return mapping(node, depth);
    if (!node.IsSequence()) return nullptr;
    Json list = Json::array();
    for (const YAML::Node& element : node) list.push_back(convert(element, depth + 1));
    return list;
  }

 private:
  [[nodiscard]] Json scalar(const YAML::Node& node) const {
    const bool plain = node.Tag() == "?";
    if (plain && scalars_ == Scalars::kTyped) {
      if (bool flag = false; YAML::convert<bool>::decode(node, flag)) return flag;
      if (std::int64_t whole = 0; YAML::convert<std::int64_t>::decode(node, whole)) return whole;
      if (double real = 0; YAML::convert<double>::decode(node, real)) return real;
    }
    return node.Scalar();
  }

  Json mapping(const YAML::Node& node, int depth) {
    Json object = Json::object();
    for (const auto& entry : node) {
      const std::string& key = entry.first.Scalar();
      if (!object.emplace(key, convert(entry.second, depth + 1)).second) {
        throw YAML::Exception(entry.first.Mark(), fmt::format("{} appears twice", quote(key)));
      }
    }
    // yaml-cpp does not apply merge keys ("<<"). The mapping's own keys win over merged ones.
    const Json merged = field(object, {"<<"});
    object.erase("<<");
    for (const Json& base : merged.is_array() ? merged : Json::array({merged})) {
      if (base.is_object()) object.insert(base.begin(), base.end());
    }
    return object;
  }

  Scalars scalars_;
  int nodes_ = 0;
};

// Detects a parser that makes no progress: throws if a document starts at the same position as the
// document before it.
class DocumentStarts final : public YAML::EventHandler {
 public:
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (std::exchange(last_, mark.pos) == mark.pos)
      throw YAML::Exception(mark, "a stray character");
  }
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark&, YAML::anchor_t) override {}
  void OnAlias(const YAML::Mark&, YAML::anchor_t) override {}
  void OnScalar(const YAML::Mark&, const Text&, YAML::anchor_t, const Text&) override {}
  void OnSequenceStart(const YAML::Mark&, const Text&, YAML::anchor_t, Style) override {}
  void OnSequenceEnd() override {}
  void OnMapStart(const YAML::Mark&, const Text&, YAML::anchor_t, Style) override {}
  void OnMapEnd() override {}

 private:
  int last_ = -1;
};

// At a stray comma, YAML::LoadAll finds one empty document after another until memory runs out. So
// a first pass, which builds nothing, checks that the parser reaches the end.
std::vector<YAML::Node> load_all(const std::string& text) {
  std::istringstream stream(text);
  DocumentStarts starts;
  for (YAML::Parser parser(stream); parser.HandleNextDocument(starts);) {
  }
  return YAML::LoadAll(text);
}

std::string read_text(const std::string& path) {
  if (std::error_code ignored; std::filesystem::is_directory(path, ignored)) {
    throw ConfigError(fmt::format("{} is a folder, and not a file", path));
  }
  std::ifstream file(path, std::ios::binary);
  if (!file) throw_errno("cannot read " + path);
  std::string text;
  for (char byte = 0; text.size() <= kMostBytes && file.get(byte);) text += byte;
  if (text.size() <= kMostBytes) return text;
  throw ConfigError(fmt::format("{} is larger than {} MiB", path, kMostBytes >> 20));
}

}  // namespace

Json read_yaml(const std::string& path, Scalars scalars) {
  try {
    Json only;
    for (const YAML::Node& document : load_all(read_text(path))) {
      if (document.IsNull()) continue;
      if (!only.is_null()) throw YAML::Exception(document.Mark(), "a second document starts here");
      only = Converter(scalars).convert(document);
    }
    return only;
  } catch (const YAML::Exception& error) {
    throw ConfigError(
        fmt::format("{}, line {}: bad YAML: {}", path, error.mark.line + 1, error.msg));
  }
}

}  // namespace iskra::detail::kube
