// A distinct type for each kind of id, so that one cannot be passed for another.
#pragma once

#include <cstdint>
#include <type_traits>

namespace iskra::detail {

enum class JobId : std::int32_t {};
enum class StageId : std::int32_t {};
enum class RddId : std::int32_t {};
enum class ShuffleId : std::int32_t {};
enum class ExecutorId : std::int32_t {};  // Never reused: a replacement gets a new one.
enum class AttemptId : std::int64_t {};   // One run of one task; unique in the application.
enum class Epoch : std::int64_t {};       // Grows whenever a shuffle's locations change.

// Takes the place of an executor's id for map output that lies on a volume which all executors
// share.
inline constexpr ExecutorId kSharedVolume{-1};

inline constexpr int kMostPartitions = 1 << 24;  // The limit for one RDD.

template <class Id>
  requires std::is_enum_v<Id>
constexpr std::underlying_type_t<Id> raw(Id id) {
  return static_cast<std::underlying_type_t<Id>>(id);
}

// Returns the id in `counter`, and moves the counter on.
template <class Id>
constexpr Id take_next(Id& counter) {
  const Id id = counter;
  counter = Id{raw(id) + 1};
  return id;
}

}  // namespace iskra::detail
