// A log is copied whole and once, wherever its connection breaks.
#include "cli/kube/pod_log.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

namespace iskra::detail {
namespace {

// Serves a log by the kubelet's rules, and can cut a response short.
struct Kubelet final : HttpClient, kube::TokenSource {
  void write(int second, const std::string& text) {
    lines.push_back(fmt::format("2026-01-02T03:04:{:02}.{:09}Z {}", second, lines.size(), text));
  }

  HttpResponse send(const HttpRequest& request) override {
    const auto number_after = [&](std::string_view key, std::size_t absent) {
      const std::size_t at = request.target.find(key);
      return at == std::string::npos ? absent : std::stoul(request.target.substr(at + key.size()));
    };
    const std::size_t since = number_after("&sinceTime=2026-01-02T03%3A04%3A", 0);
    const std::size_t tail = std::min(number_after("&tailLines=", lines.size()), lines.size());
    std::string body;
    for (std::size_t i = lines.size() - tail; i < lines.size(); ++i) {
      if (std::stoul(lines[i].substr(17)) >= since) body += lines[i];
    }
    const std::size_t sent = std::exchange(cut_at, std::string::npos);
    request.on_data(body.substr(0, sent));
    if (sent < body.size()) throw IoError("connection reset");
    return {.status = 200};
  }

  std::string token() override { return "token"; }
  void invalidate() override {}

  std::vector<std::string> lines;
  std::size_t cut_at = std::string::npos;
};

struct PodLogTest : testing::Test {
  PodLog open(std::optional<int> tail) {
    copied.clear();
    return {{kubelet, kubelet}, "/pod", "driver", tail, [&](auto text) { copied += text; }};
  }

  std::shared_ptr<Kubelet> kubelet = std::make_shared<Kubelet>();
  std::string copied;
};

TEST_F(PodLogTest, ResumesAfterACutAtAnyByte) {
  for (const char* text : {"a\n", "same\n", "same\n"}) kubelet->write(1, text);
  for (const char* text : {"\n", " b c\r\n", "no end"}) kubelet->write(2, text);
  for (std::size_t cut = 0; cut < 200; ++cut) {
    PodLog log = open({});
    kubelet->cut_at = cut;
    EXPECT_THROW(log.follow({}), IoError);
    log.follow({});
    log.catch_up();
    ASSERT_EQ(copied, "a\nsame\nsame\n\n b c\r\nno end") << cut;
  }
}

TEST_F(PodLogTest, ReadingToTheEndOutlastsACut) {
  for (const char* text : {"a\n", "b\n", "c\n"}) kubelet->write(1, text);
  for (const auto read : {&PodLog::catch_up, &PodLog::follow_to_end}) {
    PodLog log = open({});
    kubelet->cut_at = 50;
    (log.*read)();
    EXPECT_EQ(copied, "a\nb\nc\n");
  }
}

TEST_F(PodLogTest, ATailResumesWithoutTheEarlierLinesOfItsSecond) {
  for (const char* text : {"a\n", "b\n", "c\n", "d\n"}) kubelet->write(1, text);
  PodLog log = open(2);
  log.follow({});
  kubelet->write(1, "e\n");
  log.catch_up();
  EXPECT_EQ(copied, "c\nd\ne\n");
}

TEST_F(PodLogTest, ATailOfNoLinesMissesNoneBetweenRequests) {
  for (const char* text : {"into an empty log\n", "after another\n"}) {
    PodLog log = open(0);
    log.follow({});
    kubelet->write(1, text);
    log.catch_up();
    EXPECT_EQ(copied, text);
  }
}

}  // namespace
}  // namespace iskra::detail
