// The readers of what a submission consists of: an executable, its manifest, and the job's files.
#include "kube/contract.h"
#include "kube/login/yaml.h"
#include "launcher/executable.h"
#include "tests/fuzz/fuzzing.h"

namespace {

using namespace iskra::detail;  // NOLINT(google-build-using-namespace)
using iskra::test::file_of;

void executable(std::string_view bytes) { (void)read_executable(file_of(bytes)); }

void manifest(std::string_view bytes) { (void)Manifest::parse(bytes); }

void job_file(std::string_view bytes) { (void)kube::JobFile::parse(bytes); }

void yaml(std::string_view bytes) { (void)kube::read_yaml(file_of(bytes), kube::Scalars::kTyped); }

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return iskra::test::fuzz(data, size, {executable, manifest, job_file, yaml});
}
