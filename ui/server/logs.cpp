#include "ui/server/logs.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

namespace iskra::detail::ui {
namespace {

constexpr std::int64_t kLongestLogAnswer = std::int64_t{32} << 20;

HttpAnswer list_of_logs(const std::map<std::string, std::int64_t>& sizes) {
  std::vector<std::pair<std::string, std::int64_t>> sorted(sizes.begin(), sizes.end());
  // The driver comes first, and then the executors by their numbers.
  std::ranges::stable_sort(
      sorted, {}, [](const auto& log) { return log.first == kDriverLog ? 0 : log.first.size(); });
  nlohmann::json list{{"logs", nlohmann::json::array()}};
  for (const auto& [name, bytes] : sorted)
    list["logs"].push_back({{"name", name}, {"bytes", bytes}});
  return {200, list.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace) + "\n",
          "application/json"};
}

}  // namespace

std::optional<HttpAnswer> answer_for_logs(StoredOutput& output, std::span<const std::string> path) {
  const std::map<std::string, std::int64_t>& sizes = output.sizes();
  if (path.empty()) return list_of_logs(sizes);
  const auto found = sizes.find(path.front());
  if (path.size() > 1 || found == sizes.end()) return std::nullopt;
  HttpAnswer answer;
  std::int64_t to_skip = found->second - kLongestLogAnswer;
  if (to_skip > 0) {
    answer.body = fmt::format("(This is the last 32 MiB. `iskra logs {}` prints a whole log.)\n",
                              output.folder());
  }
  output.read(found->first, [&](std::string_view line) {
    if (to_skip > 0) {
      to_skip -= std::ssize(line) + 1;
    } else {
      answer.body.append(line).push_back('\n');
    }
  });
  return answer;
}

}  // namespace iskra::detail::ui
