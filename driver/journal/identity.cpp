#include "driver/journal/identity.h"

#include <absl/strings/ascii.h>
#include <elf.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <atomic>
#include <cstring>
#include <set>

#include "driver/cluster/program_start.h"
#include "storage/fs/file_system.h"

namespace iskra::detail {
namespace {

// The linker's hash of an object's code, or nothing if it was linked without one.
std::string build_id_of(const dl_phdr_info& object) {
  for (const ElfW(Phdr) & segment : std::span(object.dlpi_phdr, object.dlpi_phnum)) {
    if (segment.p_type != PT_NOTE) continue;
    const std::size_t align = std::max<std::size_t>(segment.p_align, 4);
    const auto padded = [align](std::size_t size) { return (size + align - 1) / align * align; };
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    std::string_view notes(reinterpret_cast<const char*>(object.dlpi_addr + segment.p_vaddr),
                           segment.p_memsz);
    for (ElfW(Nhdr) note{}; notes.size() >= sizeof note;) {
      std::memcpy(&note, notes.data(), sizeof note);
      const std::size_t start = std::min(padded(sizeof note + note.n_namesz), notes.size());
      if (note.n_type == NT_GNU_BUILD_ID && notes.substr(sizeof note).starts_with("GNU")) {
        return std::string(notes.substr(start, note.n_descsz));
      }
      notes.remove_prefix(std::min(padded(start + note.n_descsz), notes.size()));
    }
  }
  return {};
}

// Stands for the executable and its shared libraries, wherever they lie.
std::set<std::string> loaded_code() {
  using Objects = std::vector<std::pair<std::string, std::string>>;  // Path and build id.
  Objects objects;
  const auto add = [](dl_phdr_info* object, std::size_t /*size*/, void* found) {
    // The kernel maps an object of its own into each process, which differs between nodes.
    const auto headers = reinterpret_cast<std::uintptr_t>(object->dlpi_phdr);
    if (headers - getauxval(AT_SYSINFO_EHDR) == sizeof(ElfW(Ehdr))) return 0;
    const std::string path = *object->dlpi_name == 0 ? "/proc/self/exe" : object->dlpi_name;
    static_cast<Objects*>(found)->emplace_back(path, build_id_of(*object));
    return 0;
  };
  dl_iterate_phdr(add, &objects);
  std::set<std::string> code;
  for (const auto& [path, build_id] : objects) {
    code.insert(build_id.empty() ? to_hex(fingerprint_of_bytes(read_whole_file(path))) : build_id);
  }
  return code;
}

// A program's own settings are like its arguments. Python passes on those of Spark's that Iskra
// lacks under `app.` too, and these only say where it runs, or name files that are compared anyway.
std::map<std::string, std::string> own_settings(const Conf& conf) {
  static constexpr std::array kOfDeployment{
      "app.", "archives",    "cores.",  "driver.", "dynamicAllocation.", "executor.", "files",
      "home", "kubernetes.", "submit.", "ui."};
  std::map<std::string, std::string> settings;
  for (const auto& entry : conf.get_all()) {
    const auto is_its_kind = [&](const char* kind) {
      return entry.first.starts_with(std::string("app.spark.") + kind);
    };
    if (entry.first.starts_with("app.") && std::ranges::none_of(kOfDeployment, is_its_kind)) {
      settings.insert(entry);
    }
  }
  return settings;
}

std::string as_folder_name(std::string_view program) {
  constexpr std::size_t kLongest = 40;
  std::string name(program.substr(0, kLongest));
  std::erase_if(name, [](char c) { return !absl::ascii_isalnum(c) && c != '_' && c != '-'; });
  return name.empty() ? "program" : name;
}

}  // namespace

JournalIdentity identify_application(const Settings& settings, const std::optional<Script>& script,
                                     const std::optional<JobAttempt>& job) {
  static std::atomic<int> applications{0};
  std::vector<std::string> command;
  if (script) {
    command = script->command;
  } else if (const std::optional<ProgramStart>& start = program_start()) {
    command = start->arguments;
    command.insert(command.begin(), start->name);
  }
  if (command.empty()) command.emplace_back();
  std::string& program = command.front();
  program.erase(0, program.rfind('/') + 1);

  constexpr std::size_t kDigits = 16;
  const Fingerprint call = fingerprint_of(command, own_settings(settings.conf), applications++);
  const std::string stem = job ? job->job_uid : program.substr(0, program.rfind('.'));
  return {
      .key = {as_folder_name(stem) + "-" + to_hex(call).substr(0, kDigits), job ? job->secret : ""},
      .program = fingerprint_of(loaded_code(), script ? script->code : ""),
      .attempt = job ? std::optional(job->number) : std::nullopt};
}

}  // namespace iskra::detail
