// SequenceFiles and object files.
#include "tests/storage/formats.h"

namespace iskra::test {
namespace {

using SequenceFile = Formats;
using ObjectFile = Formats;

TEST_F(SequenceFile, EachCompressionComesBackAtEverySplit) {
  std::vector<Keyed> saved;
  saved.reserve(1500);
  for (std::int64_t id = 0; id < 1500; ++id)
    saved.emplace_back(-id << 40, text_row(id) + std::string(id * 2, 'x'));
  for (const SequenceFileOptions options : {SequenceFileOptions{},
                                            {Compression::kDeflate, true},
                                            {Compression::kDeflate},
                                            {Compression::kGzip},
                                            {Compression::kBzip2},
                                            {Compression::kZstd, true}}) {
    const std::string out = fresh();
    ctx_.parallelize(saved, 1).save_as_sequence_file(out, options);
    for (const int splits : {1, 7, 100}) {
      EXPECT_TRUE((ctx_.sequence_file<std::int64_t, std::string>(out, splits).collect() == saved))
          << out;
    }
  }
}

TEST_F(SequenceFile, AnotherTypeOrACutFileIsAnError) {
  const std::string out = fresh();
  ctx_.parallelize(rows<keyed_row>(50), 1).save_as_sequence_file(out, SaveMode::kOverwrite);
  EXPECT_THAT(thrown<JobError>([&] { ctx_.sequence_file<std::int32_t, std::string>(out).count(); }),
              says({out, "LongWritable", "int32"}));
  const auto refusal = [&](std::string_view bytes) {
    return thrown<JobError>(
        [&] { ctx_.sequence_file<std::int64_t, std::string>(file(bytes)).count(); });
  };
  const std::string whole = read_file(out + "/part-00000");
  EXPECT_THAT(refusal(whole.substr(0, whole.size() - 3)),
              says({folder_ / "in", "offset", "cut short"}));
  EXPECT_THAT(refusal("text"), says({folder_ / "in", "not a SequenceFile"}));
}

TEST_F(ObjectFile, RecordsComeBackAtEverySplit) {
  const auto saved = rows<nested_row>(5000);
  const std::string out = fresh();
  ctx_.parallelize(saved, 2).save_as_object_file(out);
  for (const int splits : {1, 5, 200})
    EXPECT_TRUE(ctx_.object_file<Nested>(out, splits).collect() == saved);
}

TEST_F(ObjectFile, Version1StillOpens) {
  EXPECT_TRUE(ctx_.object_file<Nested>(ISKRA_SAMPLES "/object-v1").collect() ==
              rows<nested_row>(1000));
}

TEST_F(ObjectFile, AnotherTypeOrALaterVersionIsAnError) {
  EXPECT_THAT(
      thrown<JobError>([&] { ctx_.object_file<Keyed>(ISKRA_SAMPLES "/object-v1").count(); }),
      says({"object-v1", "struct<id: int64, blob: bytes", "tuple<int64, string>"}));
  std::string later = read_file(ISKRA_SAMPLES "/object-v1");
  later[8] = 2;
  EXPECT_THAT(thrown<JobError>([&] { ctx_.object_file<Nested>(file(later)).count(); }),
              says({"version 2"}));
}

TEST_F(ObjectFile, ACutOrAFlippedBitIsAnErrorThatNamesTheFile) {
  const std::string out = fresh();
  ctx_.parallelize(rows<keyed_row>(8), 1).save_as_object_file(out);
  expect_damage_is_found(out + "/part-00000", 1, [&](const std::string& path) {
    return ctx_.object_file<Keyed>(path).collect();
  });
}

}  // namespace
}  // namespace iskra::test
