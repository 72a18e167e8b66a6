// A record's type as data. The readers and writers of the file formats work from it, on encoded
// records, so they are compiled once and not for each type.
#pragma once

#include <iskra/codec.h>
#include <iskra/column_types.h>
#include <iskra/record.h>

#include <typeinfo>

namespace iskra::detail {

// These numbers are part of the protocol with iskra-connector, so a change needs a new
// kConnectorVersion.
enum class ColumnKind : std::uint8_t {
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kUInt8,
  kUInt16,
  kUInt32,
  kUInt64,
  kFloat,
  kDouble,
  kBool,
  kString,
  kBytes,
  kDate,
  kTimestamp,
  kTimeOfDay,
  kDecimal,
  kUuid,
  kNothing,
  kList,    // The column's one child is the element.
  kMap,     // The column's two children are the key and the value.
  kStruct,  // A tuple's children have no names.
};

struct Column {
  ColumnKind kind = ColumnKind::kNothing;
  bool nullable = false;
  std::string name{};
  std::vector<Column> children{};
  int precision = 0;  // These two are a decimal's.
  int scale = 0;
  // Whether a double may take the nearest value to an integer that it cannot hold exactly.
  bool may_round = false;
  // Whether a timestamp is the reading of a clock in no zone, and so no instant.
  bool is_local = false;
};
ISKRA_RECORD(Column, kind, nullable, name, children, precision, scale, may_round, is_local)

template <class T>
concept IsMap = IsContainer<T> && requires { typename T::mapped_type; };

template <class T>
constexpr ColumnKind scalar_kind() {
  if constexpr (std::is_enum_v<T>) return scalar_kind<std::underlying_type_t<T>>();
  if constexpr (std::is_same_v<T, bool>) return ColumnKind::kBool;
  if constexpr (std::is_integral_v<T> && sizeof(T) <= 8 && !std::is_same_v<T, char>) {
    // wchar_t is unsigned on arm64, but its column must be the same on every machine.
    constexpr bool kSigned = std::is_signed_v<T> || std::is_same_v<T, wchar_t>;
    return static_cast<ColumnKind>(std::countr_zero(sizeof(T)) + (kSigned ? 0 : 4));
  }
  if constexpr (std::is_same_v<T, float>) return ColumnKind::kFloat;
  if constexpr (std::is_same_v<T, double>) return ColumnKind::kDouble;
  if constexpr (IsText<T>) return ColumnKind::kString;
  if constexpr (std::is_same_v<T, Bytes>) return ColumnKind::kBytes;
  if constexpr (std::is_same_v<T, Date>) return ColumnKind::kDate;
  if constexpr (std::is_same_v<T, Timestamp>) return ColumnKind::kTimestamp;
  if constexpr (std::is_same_v<T, TimeOfDay>) return ColumnKind::kTimeOfDay;
  if constexpr (kIsDecimal<T>) return ColumnKind::kDecimal;
  if constexpr (std::is_same_v<T, Uuid>) return ColumnKind::kUuid;
  return ColumnKind::kNothing;
}

// Describes T as a Column. `Outer` are the types that enclose T, by which a recursive type is
// found.
template <class T, class... Outer>
Column column_of() {
  const auto children = []<class... Part>(TypeList<Part...>) {
    return std::vector<Column>{column_of<Part, T, Outer...>()...};
  };
  constexpr bool kRecursive = (std::is_same_v<T, Outer> || ...);
  static_assert(!kRecursive, "Iskra: a type that holds itself fits only an object file.");
  if constexpr (kRecursive || std::is_same_v<T, std::monostate>) {
    return {};
  } else if constexpr (kIsDecimal<T>) {
    return {.kind = ColumnKind::kDecimal, .precision = T::kPrecision, .scale = T::kScale};
  } else if constexpr (scalar_kind<T>() != ColumnKind::kNothing) {
    return {scalar_kind<T>()};
  } else if constexpr (IsOptional<T>) {
    static_assert(!IsOptional<typename T::value_type>, "Iskra: a column has one kind of null.");
    Column column = children(parts_of<T>()).front();
    column.nullable = true;
    return column;
  } else if constexpr (IsMap<T>) {
    return {ColumnKind::kMap, false, {}, children(parts_of<Plain<typename T::value_type>>())};
  } else if constexpr (IsContainer<T>) {
    return {ColumnKind::kList, false, {}, children(parts_of<T>())};
  } else {
    static_assert(HasFields<T>,
                  "Iskra: this type cannot be a column. Use integers, float, double, bool, "
                  "std::string, the types in iskra/column_types.h, and optionals, "
                  "containers, tuples and ISKRA_RECORD structs of them; or use an object file.");
    Column column{ColumnKind::kStruct, false, {}, children(parts_of<T>())};
    if constexpr (IsRecord<T>) {
      auto child = column.children.begin();
      for (const std::string_view name : column_names<T>()) (child++)->name = name;
    }
    return column;
  }
}

template <class T>
Column row_of() {
  static_assert(HasFields<T>,
                "Iskra: a row is a std::pair, a std::tuple or a struct with ISKRA_RECORD.");
  return column_of<T>();
}

const char* kind_name(ColumnKind kind);

// The description of T that an object file stores, and that a reader compares with its own. Types
// with equal descriptions have equal encodings and meaning.
template <class T, class... Outer>
std::string type_text() {
  const auto parts = []<class... Part>(TypeList<Part...>) {
    const std::array<std::string, sizeof...(Part)> texts{type_text<Part, T, Outer...>()...};
    std::string joined;
    for (std::size_t i = 0; i < texts.size(); ++i) {
      if (i > 0) joined += ", ";
      if constexpr (IsRecord<T>) joined.append(column_names<T>()[i]).append(": ");
      joined += texts[i];
    }
    return "<" + joined + ">";
  };
  if constexpr ((std::is_same_v<T, Outer> || ...)) {
    const std::array same{std::is_same_v<T, Outer>...};
    return "outer" + std::to_string(std::ranges::find(same, true) - same.begin());
  } else if constexpr (kIsDecimal<T>) {
    return "decimal(" + std::to_string(T::kPrecision) + ", " + std::to_string(T::kScale) + ")";
  } else if constexpr (scalar_kind<T>() != ColumnKind::kNothing ||
                       std::is_same_v<T, std::monostate>) {
    return kind_name(scalar_kind<T>());
  } else if constexpr (HasFields<T>) {
    return (IsRecord<T> ? "struct" : "tuple") + parts(parts_of<T>());
  } else if constexpr (IsOptional<T> || IsVariant<T>) {
    return (IsOptional<T> ? "optional" : "variant") + parts(parts_of<T>());
  } else if constexpr (IsArray<T>) {
    return "array" + std::to_string(std::tuple_size_v<T>) + parts(parts_of<T>());
  } else if constexpr (IsContainer<T>) {
    constexpr bool kUnique = requires { typename T::insert_return_type; };
    return (kUnique ? (IsMap<T> ? "map" : "set") : "list") + parts(parts_of<T>());
  } else if constexpr (std::is_same_v<T, long double> &&
                       std::numeric_limits<long double>::digits != 64) {
    // Its bytes differ from those of x86's long double, so neither may be read as the other.
    return "arm64 long double";
  } else {
    return std::string("codec ") + typeid(T).name();
  }
}

}  // namespace iskra::detail
