// Jobs whose input changes under them, and jobs that overwrite what they read.
#include <filesystem>
#include <fstream>

#include "tests/storage/formats.h"

namespace iskra::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;

// Formats of a user's own, which read through InputFile and through a library.
struct WithInputFile {
  [[nodiscard]] std::vector<FileSplit> splits(const std::vector<FileInfo>& files,
                                              int /*least*/) const {
    const auto& [path, size] = files.front();
    return {{path, 0, size}};
  }
  [[nodiscard]] Generator<std::string> read(const FileSplit& split) const {
    const InputFile file(split.path);
    std::string piece(4096, 0);
    for (std::int64_t at = 0; file.read_at(at, piece) != 0; at += 4096) co_yield piece;
  }
};
struct WithStream {
  [[nodiscard]] Generator<std::string> read(const FileSplit& split) const {
    std::ifstream file(split.path);
    for (std::string line; std::getline(file, line);) co_yield line;
  }
};

template <class T>
Rdd<int> ones(const Rdd<T>& rdd) {
  return rdd.map([](const T& /*record*/) { return 1; });
}

void rewrite_first_byte(const std::string& path) {
  std::fstream file(path);
  const int first = file.get();
  file.seekp(0).put(static_cast<char>(first));
}
void cut_in_half(const std::string& path) { fs::resize_file(path, fs::file_size(path) / 2); }
// The copy has the size and the time of the original, as after rsync.
void replace_by_copy(const std::string& path) {
  fs::copy_file(path, path + ".new");
  fs::last_write_time(path + ".new", fs::last_write_time(path));
  fs::rename(path + ".new", path);
}
constexpr std::array kChanges{&rewrite_first_byte, &cut_in_half, &replace_by_copy};

class ChangingInput : public Formats, public testing::WithParamInterface<std::string> {
 protected:
  // Saves a file that is too long to be read at once, and returns its path.
  std::string saved(const std::string& out) {
    const auto records = ctx_.range(0, 100'000, 1, 1).map([](std::int64_t id) {
      return Keyed{id, std::to_string(std::hash<double>{}(static_cast<double>(id)))};
    });
    if (GetParam() == "json") {
      records.save_as_json_file(out);
    } else if (GetParam() == "parquet") {
      records.save_as_parquet_file(out, {.row_group_bytes = 1 << 20});
    } else if (GetParam() == "sequence") {
      records.save_as_sequence_file(out);
    } else if (GetParam() == "object") {
      records.save_as_object_file(out);
    } else {
      const Compression how = GetParam() == "gzip" ? Compression::kGzip : Compression::kNone;
      records.save_as_csv_file(out, {.compression = how});
    }
    return files_under(out).back();
  }

  [[nodiscard]] Rdd<int> source(const std::string& path) const {
    const std::string& kind = GetParam();
    if (kind == "csv") return ones(ctx_.csv_file<Keyed>(path, {}, 1));
    if (kind == "json") return ones(ctx_.json_file<Keyed>(path, {}, 1));
    if (kind == "parquet") return ones(ctx_.parquet_file<Keyed>(path)).coalesce(1);
    if (kind == "sequence") return ones(ctx_.sequence_file<std::int64_t, std::string>(path, 1));
    if (kind == "object") return ones(ctx_.object_file<Keyed>(path, 1));
    if (kind == "records") return ones(ctx_.binary_records(path, 1));
    // A whole file is read before its record is seen, so further looks at it follow.
    const std::string thrice = path + "," + path + "," + path;
    if (kind == "whole") return ones(ctx_.whole_text_files(thrice, 3)).coalesce(1);
    if (kind == "binary") return ones(ctx_.binary_files(thrice, 3)).coalesce(1);
    if (kind == "line_reader") return ones(ctx_.input_file(path, TextInputFormat{}, 1));
    if (kind == "input_file") return ones(ctx_.input_file(path, WithInputFile{}, 1));
    if (kind == "own_library") return ones(ctx_.input_file(path, WithStream{}, 1));
    return ones(ctx_.text_file(path, 1));
  }
};

TEST_P(ChangingInput, AChangeAfterTheRddWasDefinedFailsTheJob) {
  for (const auto change : kChanges) {
    const std::string path = saved(fresh());
    const Rdd<int> records = source(path);
    change(path);
    EXPECT_THAT(thrown<JobError>([&] { records.first(); }), says({path, "has changed"}));
  }
}

TEST_P(ChangingInput, ANewFileWithTheOldInodeAndTimeFailsTheJob) {
  const std::string path = saved(fresh());
  const Rdd<int> records = source(path);
  const std::string content = read_file(path);
  const auto time = fs::last_write_time(path);
  fs::remove(path);
  write_file(path, content);
  fs::last_write_time(path, time);
  EXPECT_THAT(thrown<JobError>([&] { records.first(); }), says({path, "has changed"}));
}

TEST_P(ChangingInput, AWriteWhileATaskReadsFailsTheJob) {
  for (const int change : {0, 1}) {
    const std::string path = saved(fresh());
    const auto spoil = [change](const std::string& file, Records<int>& records) {
      int count = 0;
      for (const int one : records) {
        if (count == 0) kChanges.at(change)(file);
        count += one;
      }
      return std::array{count};
    };
    EXPECT_THAT(
        thrown<JobError>([&] { source(path).map_partitions(iskra::bind(spoil, path)).count(); }),
        says({path, "has changed"}));
  }
}

TEST_P(ChangingInput, ANewModeOrANewLinkIsNoChange) {
  const std::string path = saved(fresh());
  const Rdd<int> records = source(path);
  fs::permissions(path, fs::perms::owner_read);
  fs::create_hard_link(path, folder_ / "link");
  EXPECT_EQ(records.first(), 1);
}

TEST_P(ChangingInput, AFolderAroundTheInputIsNotOverwritten) {
  const std::string path = saved(folder_ / "lake/raw");
  const std::string other = file("kept", "lake/other/part");
  const auto save = [&] {
    source(path).repartition(1).save_as_text_file(folder_ / "lake", SaveMode::kOverwrite);
  };
  const Recorder recorder(ctx_);
  EXPECT_THAT(thrown<IoError>(save), says({"cannot overwrite", folder_ / "lake/raw"}));
  EXPECT_THAT(recorder.all<detail::TaskStarted>(), testing::IsEmpty());
  EXPECT_TRUE(fs::exists(path) && fs::exists(other));
}

std::vector<std::string> sources() {
  std::vector<std::string> kinds{"text",   "gzip",        "csv",        "json",
                                 "object", "sequence",    "records",    "whole",
                                 "binary", "line_reader", "input_file", "own_library"};
  if (fs::exists(ISKRA_BUILT_CONNECTOR)) kinds.emplace_back("parquet");
  return kinds;
}

INSTANTIATE_TEST_SUITE_P(EverySource, ChangingInput, testing::ValuesIn(sources()),
                         [](const auto& test) { return test.param; });

using UsedInput = Formats;

TEST_F(UsedInput, ATaskMayRemoveAFileThatItHasRead) {
  const auto remove = [](const std::pair<std::string, std::string>& whole) {
    fs::remove(whole.first.substr(std::strlen("file:")));
    return whole.second;
  };
  EXPECT_THAT(ctx_.whole_text_files(file("text")).map(remove).collect(), ElementsAre("text"));
}

class Overwrite : public Formats {
 protected:
  Overwrite() {
    file("1\n", "lake/part-0");
    file("2\n", "lake/part-1");
  }
  void save_over_lake(const std::string& input, const std::string& lake = "lake") {
    ctx_.text_file(folder_ / input).save_as_text_file(folder_ / lake, SaveMode::kOverwrite);
  }
  std::string refusal(const std::string& input, const std::string& lake = "lake") {
    return thrown<IoError>([&] { save_over_lake(input, lake); });
  }
};

TEST_F(Overwrite, OfExactlyTheInputIsAllowedHoweverItIsNamed) {
  fs::create_directory_symlink("lake", folder_ / "link");
  for (const char* input : {"lake", "lake/", "lake/part-*", "lake/**", "link", "lake/../lake"}) {
    save_over_lake(input);
    EXPECT_THAT(saved_lines(folder_ / "lake"), ElementsAre("1", "2")) << input;
  }
}

TEST_F(Overwrite, OfANeighbourOrAFolderInTheInputIsAllowed) {
  file("3\n", "lake-old/part-0");
  file("4\n", "lake/out/part-0");
  save_over_lake("lake/part-*", "lake/out");
  EXPECT_THAT(saved_lines(folder_ / "lake/out"), ElementsAre("1", "2"));
  save_over_lake("lake/../lake-old");
  EXPECT_THAT(saved_lines(folder_ / "lake"), ElementsAre("3"));
}

TEST_F(Overwrite, OfMoreThanTheInputIsRefusedHoweverItIsNamed) {
  file("3\n", "lake/raw/part-0");
  file("4\n", "outside/part-0");
  fs::create_directory_symlink("lake", folder_ / "link");
  fs::create_directory_symlink("lake/raw", folder_ / "raw");
  fs::create_directory_symlink("../outside", folder_ / "lake/linked");
  fs::create_symlink("lake/part-0", folder_ / "file");
  for (const char* input : {"lake/raw", "lake/raw/*", "lake/r*", "l*e/raw", "link/raw", "raw",
                            "lake/linked", "lake/part-0", "lake/part-*", "file"}) {
    for (const char* lake : {"lake", "link", "outside/../lake/"}) {
      EXPECT_THAT(refusal(input, lake), says({"cannot overwrite", "delete this job's input"}))
          << input << " over " << lake;
    }
  }
  EXPECT_EQ(files_under(folder_ / "lake").size(), 3);
}

TEST_F(Overwrite, OfMoreThanTheInputIsRefusedAfterCheckpointsToo) {
  file("3\n", "lake/raw/part-0");
  ctx_.set_checkpoint_dir(folder_ / "checkpoints");
  Rdd<std::string> lines = ctx_.text_file(folder_ / "lake/raw");
  for (const bool is_local : {false, true, false}) {
    lines = lines.map([](const std::string& line) { return line; });
    if (is_local) {
      lines.local_checkpoint();
    } else {
      lines.checkpoint();
    }
    lines.count();
    EXPECT_THAT(
        thrown<IoError>([&] { lines.save_as_text_file(folder_ / "lake", SaveMode::kOverwrite); }),
        says({"delete this job's input"}));
  }
}

TEST_F(Overwrite, NeverDeletesAFileOfItsInputFolderThatItHasNotRead) {
  const std::string lake = folder_ / "lake";
  const auto refusal_of = [&](const Rdd<std::string>& lines) {
    return thrown<IoError>([&] { lines.save_as_text_file(lake, SaveMode::kOverwrite); });
  };
  const auto lines = ctx_.text_file(lake);
  const auto arriving = [](const std::string& path, const std::string& line) {
    write_file(path, "3\n");
    return line;
  };
  EXPECT_THAT(refusal_of(lines.map(iskra::bind(arriving, lake + "/late"))), says({"lake/late"}));
  EXPECT_THAT(refusal_of(lines), says({"lake/late"}));
  file("4\n", "lake/_day=1/part-0");
  EXPECT_THAT(refusal("lake"), says({"_day=1"}));
  EXPECT_EQ(files_under(lake).size(), 4);
}

TEST_F(Overwrite, OfTheInputMayBeRepeatedWithWhatWasKeptOfIt) {
  const auto lines = ctx_.text_file(folder_ / "lake").cache();
  for (const int partitions : {3, 1, 4}) {
    lines.repartition(partitions).save_as_text_file(folder_ / "lake", SaveMode::kOverwrite);
    EXPECT_THAT(saved_lines(folder_ / "lake"), testing::UnorderedElementsAre("1", "2"));
  }
}

TEST_F(Overwrite, OfAFolderAroundTheJobsCheckpointIsRefused) {
  ctx_.set_checkpoint_dir(folder_ / "lake/checkpoints");
  const auto numbers = ctx_.range(0, 4);
  numbers.checkpoint();
  numbers.count();
  EXPECT_THAT(
      thrown<IoError>([&] { numbers.save_as_text_file(folder_ / "lake", SaveMode::kOverwrite); }),
      says({"cannot overwrite", "checkpoints"}));
}

TEST_F(Overwrite, LeavesNoRddThatReadsTheNewFilesForTheOld) {
  for (const char* master : {"local[2]", "local-cluster[2,1,64]"}) {
    const Context ctx = quiet_context(master);
    const std::string state = fresh();
    ctx.range(1, 5, 1, 2).save_as_text_file(state);
    const auto next =
        ctx.text_file(state).map([](const std::string& line) { return parse<int>(line) + 1; });
    next.save_as_text_file(state, SaveMode::kOverwrite);
    EXPECT_THAT(thrown<JobError>([&] { next.sum(); }), says({state, "replaced"}));
  }
}

}  // namespace
}  // namespace iskra::test
