// Whether the list of an ISKRA_RECORD names every field of its struct. A field that it leaves out
// would be lost in each shuffle, cache and result.
//
// The fields of an aggregate are counted, base by base. The fields of a class with constructors
// cannot be counted, so such a class is checked for space that the listed fields do not explain. A
// structured binding of the class, or of each of its first bases, then finds a field that hides in
// padding.
#pragma once

#include <iskra/detail/record/aggregate_fields.h>
#include <iskra/detail/record/traits.h>

#include <algorithm>

namespace iskra::detail {

// The class that declares a field, which is a base if the field is inherited.
template <class Field, class Class>
Class* owner_of(Field Class::*);
template <class Member>
using Owner = std::remove_pointer_t<decltype(owner_of(Member{}))>;

// `Listed` is the tuple of the pointers to the listed fields.
template <class Class, class Listed>
struct LeavesOutField;

template <class Class, class... Member>
constexpr bool leaves_out_field() {
  if constexpr (std::is_empty_v<Class>) {
    return false;
  } else if constexpr (!std::is_aggregate_v<Class>) {
    return !std::is_polymorphic_v<Class> && !(std::is_base_of_v<Owner<Member>, Class> || ...);
  } else {
    constexpr std::size_t kBases = count_bases<Class>();
    constexpr std::size_t kListed = (0 + ... + std::is_same_v<Owner<Member>, Class>);
    return accepts_after<Class, kBases + kListed>() || []<std::size_t... Base>(
                                                           std::index_sequence<Base...>) {
      return (element_passes<Class, Base, LeavesOutField, std::tuple<Class, Member...>>() || ...);
    }(std::make_index_sequence<kBases>{});
  }
}

template <class Base, class Derived, class... Member>
struct LeavesOutField<Base, std::tuple<Derived, Member...>> {
  static constexpr bool value = [] {
    if constexpr (BaseTest<Base, Derived>::value) {
      return leaves_out_field<Base, Member...>();
    } else {
      return false;
    }
  }();
};

// Where a listed field lies in its struct.
struct FieldPlace {
  std::size_t offset;
  std::size_t size;
  std::size_t alignment;
  std::size_t owner_alignment = 0;
  std::size_t owner = 0;  // Equal for the fields that one class declares.
};

// A virtual base has no fixed place, and so cannot be cast down.
template <class Base, class T>
concept HasFixedPlaceIn = requires(Base* base) { static_cast<T*>(base); };

// Where the last field of a class with a base ends. The ABI puts a derived class's first field
// there: in the padding at the end, and before any virtual base.
template <class T>
struct Extended : T {
  char iskra_end;
};
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Winvalid-offsetof"
template <class T>
constexpr std::size_t end_of_fields() {
  return offsetof(Extended<T>, iskra_end);
}
#pragma GCC diagnostic pop

template <class T, class... Member>
constexpr bool has_unexplained_room(std::array<FieldPlace, sizeof...(Member)> places) {
  const auto padded = [](std::size_t size, std::size_t alignment) {
    return (size + alignment - 1) / alignment * alignment;
  };
  const auto first_with_owner = []<class Class>(Class*) {
    const std::array same{std::is_same_v<Owner<Member>, Class>...};
    return static_cast<std::size_t>(std::ranges::find(same, true) - same.begin());
  };
  constexpr bool kHasVirtualBase = !(HasFixedPlaceIn<Owner<Member>, T> && ...);
  constexpr std::size_t kOwnFields = (0 + ... + std::is_same_v<Owner<Member>, T>);
  auto next = places.begin();
  ((next->owner = first_with_owner(static_cast<Owner<Member>*>(nullptr)),
    next++->owner_alignment = alignof(Owner<Member>)),
   ...);
  std::ranges::sort(places, {}, &FieldPlace::offset);

  FieldPlace last{0, 0, 1, 1, places.size()};
  for (const FieldPlace& place : places) {
    if (place.size == 0) continue;
    const bool starts_class = place.owner != last.owner;
    std::size_t end = last.offset + last.size;
    if (starts_class) end = padded(padded(end, last.owner_alignment), place.owner_alignment);
    // A class may start with any number of pointers to tables of virtual functions or bases.
    const bool follows_pointers = starts_class && (std::is_polymorphic_v<T> || kHasVirtualBase);
    if (place.offset > padded(end, place.alignment) && !follows_pointers) return true;
    last = place;
  }
  if constexpr (kOwnFields != 0 && kOwnFields != sizeof...(Member) && !std::is_final_v<T>) {
    return end_of_fields<T>() > last.offset + last.size;
  } else {
    return !kHasVirtualBase && sizeof(T) > padded(last.offset + last.size, alignof(T));
  }
}

struct IgnoreFields {
  void operator()(const auto&... /*fields*/) const {}
};

// If `Class` inherits no listed field, this compiles only if all of its fields are listed.
template <class Class, class... Member>
constexpr bool binds_listed_fields() {
  constexpr std::size_t kListed = (0 + ... + std::is_same_v<Owner<Member>, Class>);
  if constexpr (!(BaseTest<Owner<Member>, Class>::value || ...) &&
                !requires { std::tuple_size<Class>::value; }) {
    return std::is_void_v<decltype(tie_counted_fields<kListed>(std::declval<Class&>(),
                                                               IgnoreFields{}))>;
  }
  return true;
}

// `Places` gives each listed field's FieldPlace, and `Bind` binds the struct to the listed names.
// Both are generic, so they are compiled only for the types that allow them.
template <class T, class Places, class Bind, class... Member>
constexpr bool lists_every_field(Places /*places*/, Bind /*bind*/, std::tuple<Member...> listed) {
  using First = Owner<std::tuple_element_t<0, decltype(listed)>>;
  constexpr bool kIsCounted = std::is_aggregate_v<T> && (std::is_aggregate_v<Owner<Member>> && ...);
  constexpr std::size_t kListedBytes = (0 + ... + sizeof(std::declval<T&>().*Member{}));
  // NOLINTNEXTLINE(bugprone-branch-clone): a condition may be evaluated only if the earlier fail.
  if constexpr (leaves_out_field<T, Member...>()) {
    return false;
  } else if constexpr (kIsCounted) {
    return true;
  } else if constexpr (has_unexplained_room<T, Member...>(Places{}(static_cast<T*>(nullptr))) ||
                       (std::has_unique_object_representations_v<T> && kListedBytes < sizeof(T) &&
                        (HasFixedPlaceIn<Owner<Member>, T> && ...))) {
    return false;
  } else if constexpr ((std::is_same_v<Owner<Member>, First> && ...) &&
                       !requires { std::tuple_size<T>::value; }) {
    return std::is_void_v<decltype(Bind{}(std::declval<T&>()))>;
  } else {
    return (binds_listed_fields<Owner<Member>, Member...>() && ...);
  }
}

template <std::size_t Count>
constexpr bool has_repeated_name(std::array<std::string_view, Count> names) {
  std::ranges::sort(names);
  return std::ranges::adjacent_find(names) != names.end();
}

}  // namespace iskra::detail
