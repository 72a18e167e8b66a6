// Resolves local: names and URLs, and packs a Python program's files into its script or a bundle.
#include "cli/kube/program_files.h"

#include <fmt/format.h>
#include <iskra/error.h>
#include <iskra/text.h>

#include <filesystem>

#include "cli/submit.h"
#include "core/base/strings.h"
#include "core/os/file.h"
#include "kube/programs.h"
#include "launcher/executable.h"
#include "storage/fs/file_system.h"

namespace iskra::detail {
namespace {

namespace fs = std::filesystem;

constexpr const char* kPyFiles = "app.spark.submit.pyFiles";

std::vector<std::string> entries_of(const Conf& conf, const char* setting) {
  const std::string list = conf.get(setting).value_or("");
  std::vector<std::string> entries;
  for (const std::string_view part : split(list, ',')) {
    std::string entry(part);
    absl::StripAsciiWhitespace(&entry);
    if (!entry.empty()) entries.push_back(std::move(entry));
  }
  return entries;
}

void set_entries(Conf& conf, const char* setting, const std::vector<std::string>& entries) {
  if (conf.get(setting)) conf.set(setting, fmt::to_string(fmt::join(entries, ",")));
}

// Adds a file of this machine to those to send, and returns its entry for a setting. The number in
// front of its name in the bundle keeps apart files of one name from different folders.
std::string send(std::vector<BundleFile>& files, const std::string& path,
                 const std::string& alias) {
  const std::string name = fmt::format("{}-{}", files.size(), fs::path(path).filename().string());
  files.push_back({name, path});
  return fmt::format("sent:{}#{}", name,
                     alias.empty() ? fs::path(path).filename().string() : alias);
}

// Sends the files of this machine that a setting lists as PATH or PATH#NAME.
void send_listed(Conf& conf, const char* setting, std::vector<BundleFile>& files) {
  std::vector<std::string> entries = entries_of(conf, setting);
  for (std::string& entry : entries) {
    const std::size_t mark = entry.find_last_of("#/");
    const bool has_alias = mark != std::string::npos && entry[mark] == '#';
    std::string location = has_alias ? entry.substr(0, mark) : entry;
    if (location.starts_with("file:")) {
      location = file_system_for(location).resolve(location);
    } else if (name_in_place(location)) {
      continue;
    }
    entry = send(files, location, has_alias ? entry.substr(mark + 1) : "");
  }
  set_entries(conf, setting, entries);
}

std::string content_of(const std::string& path) {
  const File file = File::open(path);
  if (file.size() > kube::kMostScriptBytes) {
    throw UsageError(fmt::format(
        "in cluster mode, a script can have {} bytes; move code into --py-files, name the program "
        "as local:PATH or by a URL, or use client mode",
        kube::kMostScriptBytes));
  }
  std::string content(file.size(), 0);
  file.read_exactly(0, content);
  return content;
}

// Encodes a module as a comment line to append to the script. python/iskra/_runtime/_main.py
// unpacks it.
std::string attachment(const std::string& path) {
  return fmt::format("\n# iskra-py-file {} {}\n", to_base64(content_of(path)),
                     fs::path(path).filename().string());
}

// Appends a module to `script`, and returns whether there was room for it.
bool attach(std::string& script, const std::string& path) {
  if (File::open(path).size() > kube::kMostScriptBytes) return false;
  const std::string text = attachment(path);
  if (script.size() + text.size() > kube::kMostScriptBytes) return false;
  script += text;
  return true;
}

void set_program_of_pod(JobRequest& request, const std::string& program,
                        std::vector<BundleFile>& files) {
  const std::optional<std::string> in_place = name_in_place(program);
  std::string text = in_place ? *in_place : content_of(program);
  std::vector<std::string> modules;
  for (const std::string& module : entries_of(request.conf, kPyFiles)) {
    if (const auto name = name_in_place(module)) {
      modules.push_back(*name);
    } else if (in_place || !attach(text, module)) {
      modules.push_back(send(files, module, ""));
    }
  }
  set_entries(request.conf, kPyFiles, modules);
  request.job["spec"][in_place ? "program" : "script"] = text;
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

void set_python_program(JobRequest& request, const Submission& submission) {
  std::vector<BundleFile> files;
  if (submission.is_in_cluster()) {
    set_program_of_pod(request, submission.command.front(), files);
  } else {
    request.program = find_program(request.command.front());
    request.job["spec"]["program"] = kube::kPythonProgram;
  }
  send_listed(request.conf, "app.spark.files", files);
  send_listed(request.conf, "app.spark.archives", files);
  if (files.empty()) return;
  request.bundle = std::make_shared<BundleSource>(describe_files(std::move(files)).to_text());
}

void link_bundle(const BundleSource& bundle, const std::string& folder) {
  const fs::path links = folder + kFilesName;
  fs::create_directory(links);
  for (const BundleFile& file : Manifest::parse(bundle.manifest()).files) {
    fs::create_symlink(file.path, links / file.name);
  }
}

}  // namespace iskra::detail
