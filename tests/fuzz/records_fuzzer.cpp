// The decoders of records and of plans.
#include <iskra/record.h>

#include <deque>
#include <list>
#include <map>
#include <set>
#include <unordered_map>

#include "core/plan/plan.h"
#include "core/protocol.pb.h"
#include "tests/fuzz/fuzzing.h"

namespace {

using namespace iskra::detail;  // NOLINT(google-build-using-namespace)

struct Order {
  std::int64_t id = 0;
  std::string customer;
  std::optional<double> price;
  bool paid = false;
};
ISKRA_RECORD(Order, id, customer, price, paid)

// What decodes must come back from its own encoding.
template <class T>
void record(std::string_view bytes) {
  const std::string once = encoded(iskra::Reader(bytes).read<T>());
  iskra::test::require(encoded(decoded<T>(once)).size() == once.size());
}

void plan(std::string_view bytes) {
  wire::Plan message;
  if (!message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) return;
  wire::Plan again;
  encode_plan(decode_plan(message), again);
  iskra::test::require(again.nodes_size() == message.nodes_size());
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using std::string;
  return iskra::test::fuzz(
      data, size,
      {plan, record<std::vector<Order>>, record<std::vector<std::vector<int>>>,
       record<std::map<string, std::set<std::int16_t>>>,
       record<std::unordered_map<int, std::list<string>>>,
       record<std::deque<std::variant<int, string, std::vector<bool>, std::monostate>>>,
       record<std::tuple<std::array<string, 2>, std::pair<char, float>, std::optional<bool>>>});
}
