// The errors of partitioners, kept out of the header so that it needs no formatting library.
#include <cxxabi.h>
#include <fmt/core.h>
#include <iskra/error.h>
#include <iskra/partitioner.h>

#include <cstdlib>

namespace iskra::detail {

void throw_negative_partitions(int partitions) {
  throw UsageError(fmt::format("the number of partitions ({}) cannot be negative", partitions));
}

std::string type_name(const std::type_info& type) {
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(type.name(), nullptr, nullptr, nullptr), &std::free);
  std::string name = readable ? readable.get() : type.name();
  name = name.substr(0, name.find('<'));
  return name.substr(name.rfind(':') + 1);
}

void throw_wrong_key_type(const std::type_info& partitioner, const std::type_info& key) {
  throw UsageError(fmt::format("this {} belongs to an RDD whose keys are not of type {}",
                               type_name(partitioner), type_name(key)));
}

void throw_bad_partition(int partition, std::uint32_t partitions) {
  throw UsageError(
      fmt::format("the partitioner returned {}, but it has {} partitions", partition, partitions));
}

}  // namespace iskra::detail
