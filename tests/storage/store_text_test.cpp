// Text that comes from a store: its messages, and the record of a commit.
#include "storage/commit/commit_record.h"
#include "storage/fs/remote/store_error.h"
#include "tests/support/matchers.h"

namespace iskra::test {
namespace {

using detail::CommitRecord;
using detail::without_secrets;

TEST(StoreMessage, LosesWhateverMayBeACredentialAndKeepsTheRest) {
  for (const std::string secret :
       {"https://a.test/b?sv=1&sig=hush", "Bearer hush", "SharedKey lakes:hush",
        "Credential=hush/2026, Signature=hush", "x-amz-security-token: hush",
        R"({"refresh_token": "hush"})", "client_assertion=hush", "eyJhushhush.hush.hush",
        "ya29.hushhushhush", "http://me:hush@proxy.test"}) {
    EXPECT_THAT(without_secrets("before " + secret + " after"),
                testing::AllOf(says({"before", "after"}), testing::Not(says({"hush"}))));
  }
  const std::string harmless = "InvalidToken: is a/b?c there? The design=x is odd";
  EXPECT_EQ(without_secrets(harmless), harmless);
}

TEST(StoreMessage, IsOneLineOfBoundedLength) {
  const std::string shown = without_secrets("a\r\nb token=" + std::string(1 << 20, 'x'));
  EXPECT_EQ(shown, "a  b token=***");
}

TEST(CommitRecord, OneThatIsDamagedOrLaterIsRefusedByName) {
  const std::string text = CommitRecord{"t", SaveMode::kOverwrite, {{"s", "part", 1, "u"}}}.text();
  EXPECT_EQ(CommitRecord::parse(text, "path").text(), text);
  const auto refusal = [&](const std::string& from, const std::string& to) {
    const std::string changed = std::string(text).replace(text.find(from), from.size(), to);
    return thrown<IoError>([&] { CommitRecord::parse(changed, "path"); });
  };
  EXPECT_THAT(refusal(R"("version":1)", R"("version":2)"), says({"path", "later release"}));
  EXPECT_THAT(refusal(R"("part")", R"("../part")"), says({"path", "damaged"}));
  EXPECT_THAT(refusal("}]", ""), says({"path", "damaged"}));
}

}  // namespace
}  // namespace iskra::test
