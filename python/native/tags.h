// How a Python object is encoded: a Tag, followed by the object's value if the tag does not imply
// it. A frame of a Python RDD is a run of such objects.
#pragma once

#include <iskra/codec.h>

namespace iskra::detail::python {

enum class Tag : std::uint8_t {
  kNone,
  kFalse,
  kTrue,
  kInt32,
  kInt64,
  kFloat,
  kString,  // UTF-8, as a string of codec.h.
  kBytes,
  kTuple,  // A count, and the elements.
  kList,
  kGroup,  // A ResultIterable: a count, and the elements.
  kDict,   // A count, and each key with its value.
  // The pickle of a whole record that holds an object of any other type, or one list or dict twice.
  kPickle,

  // library_values.cpp has the form of these six.
  kDate,
  kDatetime,
  kTimedelta,
  kDecimal,
  kNumpyScalar,
  kNumpyArray,

  // A dataclass, a named tuple or an enum's member: the name of its class as a string, and then its
  // fields, or the member's name.
  kInstance,
  kRow,  // A string that holds each field's name as a string, a count, and the values.
};

inline void write_tagged(Writer& out, Tag tag, std::string_view bytes) {
  out.write(tag);
  out.write(bytes);
}

inline void write_tagged(Writer& out, std::int64_t number) {
  if (std::in_range<std::int32_t>(number)) {
    out.write(std::pair(Tag::kInt32, static_cast<std::int32_t>(number)));
  } else {
    out.write(std::pair(Tag::kInt64, number));
  }
}

// What the engine groups: the hash of a key, and a record that only a worker can read.
using HashedRecord = std::pair<std::uint64_t, std::string_view>;

}  // namespace iskra::detail::python
