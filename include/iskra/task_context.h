// What a function can learn, and keep, while it runs in a task.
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

class TaskContext {
 public:
  // The task that this thread runs. Throws UsageError if there is none.
  static TaskContext& get();
  static bool is_active();

  [[nodiscard]] virtual int stage_id() const = 0;
  [[nodiscard]] virtual int partition_id() const = 0;
  [[nodiscard]] virtual int num_partitions() const = 0;
  // 0 for a partition's first attempt in its stage.
  [[nodiscard]] virtual int attempt_number() const = 0;
  // Unique among all attempts of the application.
  [[nodiscard]] virtual std::int64_t task_attempt_id() const = 0;
  [[nodiscard]] virtual int executor_id() const = 0;
  // Whether the task was cancelled. A function that runs long for one record should check it.
  [[nodiscard]] virtual bool is_interrupted() const = 0;

  // Runs `listener` when the task ends, however it ends. The last one added runs first.
  virtual void add_task_completion_listener(std::function<void()> listener) = 0;

 protected:
  ~TaskContext() = default;
};

namespace detail {

void* executor_object(const std::type_info& maker, std::string_view key,
                      const std::function<std::shared_ptr<void>()>& make);

// Whether all that a function holds can be read, and so compared with what another holds.
template <class Make>
inline constexpr bool kShowsParameters = kSerializable<Make> || PlainData<Make>;

// A std::function has one type whatever it holds, so this writes which function that is. The bytes
// are addresses, and mean something only within the process.
template <class Result>
void write_target(Writer& out, const std::function<Result()>& make) {
  out.write(reinterpret_cast<std::uintptr_t>(&make.target_type()));
  const auto write_pointer = [&](auto* const* pointer) {
    if (pointer != nullptr) out.write(reinterpret_cast<std::uintptr_t>(*pointer));
  };
  write_pointer(make.template target<Result (*)()>());
  write_pointer(make.template target<Result (*)() noexcept>());
}

template <class T>
T& shared_object(void* object) {
  if constexpr (std::is_same_v<std::remove_const_t<T>, std::string>)
    lasting(*static_cast<T*>(object));
  return *static_cast<T*>(object);
}

}  // namespace detail

// Inside a task: the object that `make` returns, built once in each executor for each place in the
// program, each `key`, and each value of the plain data that `make` captures or is bound to. What
// else it captures, such as a reference or a string, must follow from the key.
//
// The object is destroyed with the executor. Its task slots share it, so it must be safe to use
// from several threads.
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
