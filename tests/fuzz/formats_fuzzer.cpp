// The readers of CSV, JSON, SequenceFiles and object files. However a file is cut, its splits must
// give what one split gives, or fail if that fails.
#include <filesystem>

#include "tests/fuzz/fuzzing.h"
#include "tests/storage/rows.h"

namespace {

using iskra::test::file_of;
using iskra::test::Keyed;
using iskra::test::Nested;
using iskra::test::require;

const iskra::Context& context() {
  static const auto* const kContext =
      new iskra::Context(iskra::Conf().set_master("local[1]").set("iskra.log.level", "off"));
  return *kContext;
}

template <class Read>
void compare_splits(std::string_view bytes, Read read) {
  const auto outcome = [&, path = file_of(bytes)](int splits) -> std::optional<std::string> {
    try {
      return iskra::detail::encoded(read(path, splits).collect());
    } catch (const iskra::JobError&) {
      return std::nullopt;
    }
  };
  require(outcome(1) == outcome(3));
}

template <char Escape>
void csv(std::string_view bytes) {
  using Row = std::pair<std::string, std::optional<iskra::Timestamp>>;
  compare_splits(bytes, [](const std::string& path, int splits) {
    return context().csv_file<Row>(path, {.escape = Escape, .max_field_bytes = 50}, splits);
  });
}

void csv_of_one_column(std::string_view bytes) {
  compare_splits(bytes, [](const std::string& path, int splits) {
    using Row = std::tuple<std::optional<std::string>>;
    return context().csv_file<Row>(path, {.max_field_bytes = 50}, splits);
  });
}

// With bad rows set aside, nothing but a quote that stays open for too long fails the job.
void lenient_csv(std::string_view bytes) {
  static const iskra::detail::ScratchFolder kFolder(std::filesystem::temp_directory_path());
  compare_splits(bytes, [](const std::string& path, int splits) {
    using Row = std::pair<std::string, std::optional<iskra::Decimal<9, 2>>>;
    iskra::detail::remove_tree(kFolder.path() + "/bad");
    return context().csv_file<Row>(
        path,
        {.max_field_bytes = 50, .skip_initial_space = true, .bad_rows = kFolder.path() + "/bad"},
        splits);
  });
}

void json(std::string_view bytes) {
  const std::string line = R"({"id": 1, "blob": "AA==", "list": [], "counts": {)";
  compare_splits(line + std::string(bytes), [](const std::string& path, int splits) {
    return context().json_file<Nested>(path, {}, splits);
  });
}

template <bool Compressed, bool InBlocks>
void sequence(std::string_view bytes) {
  std::string head = "SEQ\x06!org.apache.hadoop.io.LongWritable\x19org.apache.hadoop.io.Text";
  head += {char{Compressed}, char{InBlocks}};
  if (Compressed) head += "*org.apache.hadoop.io.compress.DefaultCodec";
  compare_splits(head.append(20, 0).append(bytes), [](const std::string& path, int splits) {
    return context().sequence_file<std::int64_t, std::string>(path, splits);
  });
}

void object(std::string_view bytes) {
  const std::string head = "ISKRAOBJ" + iskra::detail::encoded(std::uint32_t{1});
  compare_splits(head + std::string(bytes) + "ISKRAOBJ", [](const std::string& path, int splits) {
    return context().object_file<Keyed>(path, splits);
  });
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return iskra::test::fuzz(
      data, size,
      {csv<'"'>, csv<'\\'>, json, sequence<false, false>, sequence<true, false>,
       sequence<true, true>, object, csv_of_one_column, lenient_csv});
}
