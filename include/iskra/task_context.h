// What a function can learn about the task that runs it, and how it keeps an object for all tasks
// of its executor. Only the thread that runs a task may use this header: the driver's own threads,
// and threads that the function starts, have no task.
#pragma once

#include <iskra/detail/record/views.h>
#include <iskra/function.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <typeinfo>

namespace iskra {

// Describes the running attempt of a task, which is one stage's work on one partition. Call
// TaskContext::get() inside a function that an operation runs. Iskra owns the object, and it ends
// with the attempt.
class TaskContext {
 public:
  // Returns the task that this thread runs. Throws UsageError if it runs none.
  static TaskContext& get();

  // Returns whether this thread runs a task, and so whether get() would succeed. Any thread may
  // ask.
  static bool is_active();

  // Returns the id of the task's stage, as errors and the web UI show it.
  [[nodiscard]] virtual int stage_id() const = 0;

  // Returns the index, from 0, of the partition that the task computes. It is a partition of the
  // stage's last RDD, so before a union or a coalesce it may differ from the one that a function
  // reads.
  [[nodiscard]] virtual int partition_id() const = 0;

  // Returns the number of partitions of the stage's last RDD.
  [[nodiscard]] virtual int num_partitions() const = 0;

  // Returns 0 for the first attempt at this partition in this stage, 1 for the second, and so on.
  [[nodiscard]] virtual int attempt_number() const = 0;

  // Returns a number that no other attempt of any task in the application has.
  [[nodiscard]] virtual std::int64_t task_attempt_id() const = 0;

  // Returns the id of the executor that runs the task.
  [[nodiscard]] virtual int executor_id() const = 0;

  // Returns whether the task was cancelled. Iskra checks that between batches of records, so only a
  // function that works long on one record needs to check it, and should then return or throw.
  [[nodiscard]] virtual bool is_interrupted() const = 0;

  // Calls `listener()` on the task's thread when the task ends, whether it succeeded, failed or was
  // cancelled. The listener that was added last runs first. An exception from one fails the
  // attempt.
  virtual void add_task_completion_listener(std::function<void()> listener) = 0;

 protected:
  ~TaskContext() = default;
};

namespace detail {

// Returns the executor's object for the function type `maker` and `key`. The first task that asks
// calls `make`, while others wait for it. Throws UsageError if this thread runs no task.
void* executor_object(const std::type_info& maker, std::string_view key,
                      const std::function<std::shared_ptr<void>()>& make);

// Whether everything that a function of type Make holds can be written as bytes, so that
// per_executor can tell two such functions apart by what they hold.
template <class Make>
inline constexpr bool kShowsParameters = kSerializable<Make> || PlainData<Make>;

// Writes which lambda or function `make` holds, because a std::function has the same type whatever
// it holds. The bytes are addresses, and mean something only within this process.
template <class Result>
void write_target(Writer& out, const std::function<Result()>& make) {
  out.write(reinterpret_cast<std::uintptr_t>(&make.target_type()));
  const auto write_pointer = [&](auto* const* pointer) {
    if (pointer != nullptr) out.write(reinterpret_cast<std::uintptr_t>(*pointer));
  };
  write_pointer(make.template target<Result (*)()>());
  write_pointer(make.template target<Result (*)() noexcept>());
}

// Returns the executor's object as a T. If it is a string, it also tells the check of views that
// the string outlives the task, so that its pieces need no copy.
template <class T>
T& shared_object(void* object) {
  if constexpr (std::is_same_v<std::remove_const_t<T>, std::string>)
    lasting(*static_cast<T*>(object));
  return *static_cast<T*>(object);
}

}  // namespace detail

// Inside a task, returns a T& to the object that `make()` returns, which is built only once in each
// executor. Use it for what is costly to build or cannot be serialized, such as a model or a
// connection. The executor's tasks share the object, so it must be safe to use from several
// threads. It is destroyed with the executor.
//
// There is one object for each lambda in the program, each `key`, and each value of the plain data
// that `make` captures or is bound to. Iskra cannot see through a captured reference or string, so
// `key` must name everything else that the object is built from.
//
// Throws UsageError outside a task. If `make` throws, so does this call, and the next call tries
// again.
template <class Make>
auto& per_executor(std::string_view key, Make make) {
  static_assert(std::is_class_v<Make>, "Iskra: give per_executor a lambda, or iskra::fn<f>.");
  using T = decltype(make());
  const auto build = [&] { return std::shared_ptr<void>(new T(make())); };
  constexpr bool kHidesTarget = detail::kIsInstance<Make, std::function>;
  if constexpr (kHidesTarget || (detail::kShowsParameters<Make> && !std::is_empty_v<Make>)) {
    Writer identity;
    if constexpr (kHidesTarget) {
      detail::write_target(identity, make);
    } else {
      detail::ship(identity, make);
    }
    identity.write_bytes(key);
    return detail::shared_object<T>(detail::executor_object(typeid(Make), identity.bytes(), build));
  } else {
    return detail::shared_object<T>(detail::executor_object(typeid(Make), key, build));
  }
}

// Inside a task, returns a T& to the object that `make()` returns, which is built only once in each
// executor and shared by its tasks, so it must be safe to use from several threads.
//
// There is one object for each lambda in the program, and each value of the plain data that `make`
// captures or is bound to. If `make` captures anything else, this does not compile; use the
// overload with a key. Throws UsageError outside a task.
template <class Make>
auto& per_executor(Make make) {
  static_assert(!std::is_class_v<Make> || detail::kShowsParameters<Make>,
                "Iskra: per_executor cannot see what this function captures, and would hand out an "
                "object that was built from other values. Name them in a key, as in "
                "per_executor(path, [&] { return Model(path); }), or capture plain data by value, "
                "or pass them with iskra::bind.");
  return per_executor({}, std::move(make));
}

}  // namespace iskra
