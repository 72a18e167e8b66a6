// Resolves local: names and URLs, and packs a Python program with its modules into one script.
#include "cli/kube/program_files.h"

#include <fmt/format.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <filesystem>

#include "core/base/strings.h"
#include "core/os/file.h"
#include "kube/programs.h"
#include "storage/fs/file_system.h"

namespace iskra::detail {
namespace {

constexpr const char* kPyFiles = "app.spark.submit.pyFiles";

void check_size(std::size_t bytes) {
  if (bytes <= kube::kMostScriptBytes) return;
  throw UsageError(fmt::format(
      "in cluster mode, a script with its --py-files can have {} bytes; name larger files as "
      "local:PATH or by a URL, or use client mode",
      kube::kMostScriptBytes));
}

std::string content_of(const std::string& path) {
  const File file = File::open(path);
  check_size(file.size());
  std::string content(file.size(), 0);
  file.read_exactly(0, content);
  return content;
}

// Encodes a module as a comment line to append to the script. python/iskra/_runtime/_main.py
// unpacks it.
std::string attachment(const std::string& path) {
  return fmt::format("\n# iskra-py-file {} {}\n", to_base64(content_of(path)),
                     std::filesystem::path(path).filename().string());
}

}  // namespace

std::optional<std::string> name_in_place(const std::string& file) {
  if (file.starts_with(kInImage)) {
    const std::string rest = file.substr(kInImage.size());
    return rest.starts_with("///") ? rest.substr(2) : rest;
  }
  if (kube::is_url(file)) return file_system_for(file).resolve(file);
  return std::nullopt;
}

void set_python_program(JobRequest& request, const std::string& program) {
  const std::optional<std::string> in_place = name_in_place(program);
  std::string text = in_place ? *in_place : content_of(program);
  const std::string listed = request.conf.get(kPyFiles).value_or("");
  std::vector<std::string> modules;
  for (const std::string_view module : split(listed, ',')) {
    if (const auto name = name_in_place(std::string(module))) {
      modules.push_back(*name);
    } else if (!module.empty()) {
      if (in_place)
        throw UsageError("a program that is not sent needs --py-files as local:PATH or URLs");
      text += attachment(std::string(module));
    }
  }
  check_size(text.size());
  if (!listed.empty()) request.conf.set(kPyFiles, fmt::format("{}", fmt::join(modules, ",")));
  request.job["spec"][in_place ? "program" : "script"] = text;
}

}  // namespace iskra::detail
