// Which lists ISKRA_RECORD takes. Each comment gives a part of the next line's error.
#include <iskra/record.h>

#include <any>
#include <cstdint>
#include <map>

using Long = std::int64_t;

// clang-format off
struct Empty {};
struct Base { Long id; char grade; };
struct Middle : Base { std::string name; };
struct Other { double weight = 1; };
struct Built { Built() : number(1) {} int number; };
struct Shape { virtual ~Shape() = default; };

namespace whole {

struct Mixed { std::optional<int> a; std::variant<int, std::string> b; std::tuple<int> c; std::array<int, 3> d; Base e; std::map<int, int> f; };
ISKRA_RECORD(Mixed, f, e, d, c, b, a)
struct Derived : Middle, Other, Empty { char last; };
ISKRA_RECORD(Derived, id, grade, name, weight, last)
struct AddsNothing : Base {};
ISKRA_RECORD(AddsNothing, id, grade);
struct HoldsItsBase : Other { Other other; };
ISKRA_RECORD(HoldsItsBase, weight, other)
struct Tree { int value; std::vector<Tree> children; };
ISKRA_RECORD(Tree, value, children)
struct OnBuilt : Built { Long more; };
ISKRA_RECORD(OnBuilt, number, more)
struct Class { Class() = default; explicit Class(int given) : a(given) {} int a = 0; std::string b; bool c = false; static int count; };
ISKRA_RECORD(Class, c, a, b)
struct DerivedClass : Base, Empty { DerivedClass() {} char more; std::string name; };
ISKRA_RECORD(DerivedClass, id, grade, more, name)
struct Circle : Shape { double radius; };
ISKRA_RECORD(Circle, radius)
struct Aligned { Aligned() {} char a; alignas(64) int b; };
ISKRA_RECORD(Aligned, a, b)
struct Shared : virtual Base { int more; };
ISKRA_RECORD(Shared, id, grade, more)
struct Printable { virtual void print() const {} };
struct Priced : Shape { std::string name; char grade; };
struct TwoTables : Priced, Printable { int count; };
ISKRA_RECORD(TwoTables, name, grade, count)
struct Sealed final : Base { Sealed() {} char more; };
ISKRA_RECORD(Sealed, id, grade, more)
struct Left : virtual Built { char left; };
struct Right : virtual Built { char right; };
struct Diamond : Left, Right { char own; double more; char last; };
ISKRA_RECORD(Diamond, number, left, right, own, more, last)
struct OnShared : virtual Other {};
ISKRA_RECORD(OnShared, weight)
template <class T> struct Box { T held; };
ISKRA_RECORD(Box<int>, held)
struct Meant : Base { int kept; std::any cache; };
ISKRA_PARTIAL_RECORD(Meant, kept)

}  // namespace whole

struct Last { Long id; double amount; double tax; };
// Iskra: ISKRA_RECORD leaves out a field of Last
ISKRA_RECORD(Last, id, amount)
struct InPadding { int a; bool b; Long c; };
// Iskra: ISKRA_PARTIAL_RECORD
ISKRA_RECORD(InPadding, a, c)
struct Optional { std::optional<std::string> a; std::optional<int> b; };
// Iskra: leaves out a field
ISKRA_RECORD(Optional, a)
struct Array { int a; char b[2]; };
// Iskra: leaves out a field
ISKRA_RECORD(Array, a)
struct OfBase : Base { int a; };
// Iskra: leaves out a field
ISKRA_RECORD(OfBase, id, a)
struct WholeBase : Empty, Other { int a; };
// Iskra: leaves out a field
ISKRA_RECORD(WholeBase, a)
struct OfBaseOfBase : Other, Middle { int a; };
// Iskra: leaves out a field
ISKRA_RECORD(OfBaseOfBase, weight, id, name, a)
struct BesideBase : Base { int a; };
// Iskra: leaves out a field
ISKRA_RECORD(BesideBase, id, grade)
struct OnContainer : std::vector<int> { int tag; };
// Iskra: leaves out a field
ISKRA_RECORD(OnContainer, tag)
struct Constructed { Constructed() {} std::string a; double b; };
// Iskra: leaves out a field
ISKRA_RECORD(Constructed, a)
struct InTheMiddle { InTheMiddle() {} int a; int b; int c; double d; };
// Iskra: leaves out a field
ISKRA_RECORD(InTheMiddle, a, c, d)
struct AtTheEnd { AtTheEnd() {} Long a; int b; int c; };
// Iskra: leaves out a field
ISKRA_RECORD(AtTheEnd, a, b)
class Private { Long hidden_ = 0; public: Long shown = 0; };
// Iskra: leaves out a field
ISKRA_RECORD(Private, shown)
struct ConstructedOnBase : Other { ConstructedOnBase() {} int a; };
// Iskra: leaves out a field
ISKRA_RECORD(ConstructedOnBase, a)
struct Virtual : Shape { double a; double b; };
// Iskra: leaves out a field
ISKRA_RECORD(Virtual, a)
struct InTail : Other { InTail() {} int a; int b; };
// Iskra: leaves out a field
ISKRA_RECORD(InTail, weight, a)
struct BesideVirtualBase : virtual Built { int a; std::string b; };
// Iskra: leaves out a field
ISKRA_RECORD(BesideVirtualBase, number, a)
struct VirtualWithFields : Shape { std::string name; double price; };
struct OfVirtual : VirtualWithFields { int count; };
// Compiler: only 1 name
ISKRA_RECORD(OfVirtual, name, count)
struct Twice { int a; int b; };
// Iskra: lists a field of Twice twice
ISKRA_RECORD(Twice, a, a)
// clang-format on
