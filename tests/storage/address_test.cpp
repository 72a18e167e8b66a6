// Paths on stores. Nothing here sends a request.
#include "storage/fs/address.h"

#include "core/os/environment.h"
#include "storage/fs/remote/connector_client.h"
#include "tests/storage/formats.h"

namespace iskra::test {
namespace {

using detail::Address;

TEST(Address, IsTidiedButNotDecoded) {
  EXPECT_EQ(Address("S3A://lake//a/./b c%20/").url(), "s3a://lake/a/b c%20");
  EXPECT_EQ(Address("abfs://box@acc.dfs.core.windows.net/x").authority,
            "box@acc.dfs.core.windows.net");
  EXPECT_EQ(Address("hdfs://node:8020/day=202?/hour=1/part-?").path, "/day=202?/hour=1/part-?");
  EXPECT_EQ(Address("s3://lake/202?/R&D/what?a=b").path, "/202?/R&D/what?a=b");
}

TEST(Address, CredentialsAreRefusedAndNotRepeated) {
  for (const char* url : {"s3a://key:hush@lake/x", "s3a://key:hush/more@lake/x", "s3://hush@lake",
                          "abfs://box:hush@account/x", "abfs://box@account/x?sv=1&sig=a/hush",
                          "webhdfs://node:9870/x?delegation=hush/hush", "ftp://user:hush@host/x"}) {
    const std::string message =
        thrown<IoError>([&] { (void)detail::file_system_for(url).resolve(url); });
    EXPECT_THAT(message, testing::Not(says({"hush"})));
  }
}

TEST(Address, AMalformedOneIsNamed) {
  for (const char* url : {"s3://", "hdfs:///x", "s3://a b/x", "s3://lake/a/../b"}) {
    EXPECT_THAT(thrown<IoError>([&] { (void)Address(url); }), says({url}));
  }
}

TEST_F(Formats, WithoutTheConnectorAnErrorSaysHowToGetIt) {
  detail::stop_connector();
  const std::string usual = detail::environment_variable("ISKRA_CONNECTOR");
  setenv("ISKRA_CONNECTOR", (folder_ / "absent").c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
  EXPECT_THAT(thrown<IoError>([&] { ctx_.parquet_file<Keyed>(file("PAR1")); }),
              says({folder_ / "in", "iskra submit", "make connector", "-full"}));
  setenv("ISKRA_CONNECTOR", usual.c_str(), 1);  // NOLINT(concurrency-mt-unsafe)
}

}  // namespace
}  // namespace iskra::test
