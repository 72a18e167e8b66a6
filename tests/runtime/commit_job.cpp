// Saves 0 to 299,999 over the folder OUTPUT, and kills a process just before its Nth call that
// writes, closes or moves a file there:
//
//   commit_job OUTPUT driver|executor N
//
// The call leaves OUTPUT.killed behind, so that only one process dies.
#include <fcntl.h>
#include <iskra/iskra.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstdlib>
#include <filesystem>

namespace {

std::atomic<int> calls_left{-1};
ISKRA_PER_PROCESS(calls_left);
std::string mark;

void count_call(std::string_view path) {
  if (path.find(".iskra-staging") == std::string_view::npos || --calls_left != 0) return;
  if (mkdir(mark.c_str(), 0700) == 0) (void)std::raise(SIGKILL);
}

void count_call(int descriptor) {
  std::error_code ignored;
  if (calls_left <= 0) return;
  count_call(std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(descriptor), ignored)
                 .native());
}

}  // namespace

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): these stand in for libc's.
extern "C" ssize_t write(int descriptor, const void* bytes, std::size_t size) {
  count_call(descriptor);
  return syscall(SYS_write, descriptor, bytes, size);
}
extern "C" int close(int descriptor) {
  count_call(descriptor);
  return static_cast<int>(syscall(SYS_close, descriptor));
}
extern "C" int renameat2(int from_folder, const char* from, int to_folder, const char* to,
                         unsigned flags) noexcept {
  count_call(from);
  return static_cast<int>(syscall(SYS_renameat2, from_folder, from, to_folder, to, flags));
}
extern "C" int rename(const char* from, const char* to) noexcept {
  return renameat2(AT_FDCWD, from, AT_FDCWD, to, 0);
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)

int main(int argc, char** argv) {
  mark = std::string(argv[1]) + ".killed";
  if (iskra::is_executor() == (std::string_view(argv[2]) == "executor"))
    calls_left = iskra::parse<int>(argv[3]);
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    ctx.range(0, 300'000, 1, 2).save_as_text_file(ctx.args().at(0), iskra::SaveMode::kOverwrite);
  });
}
