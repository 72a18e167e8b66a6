// A growable array for the engine's tables and batches. Unlike std::vector it grows without copying
// where the type allows. A large one is a memory mapping of its own, which may use huge pages and
// does not fragment the heap. One thread at a time may use a Buffer.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <memory>
#include <new>
#include <type_traits>
#include <utility>

namespace iskra::detail {

// Like realloc and free, for allocations whose size the caller knows. Only the first `used_bytes`
// are sure to be preserved. reallocate throws std::bad_alloc.
void* reallocate(void* allocation, std::size_t used_bytes, std::size_t old_bytes,
                 std::size_t new_bytes);
void deallocate(void* allocation, std::size_t bytes) noexcept;

// Lets this thread keep up to `bytes` of the large allocations that it frees, to reuse them.
// Faulting in fresh pages costs more than filling them does. Zero frees all that is kept.
void keep_freed_memory(std::size_t bytes) noexcept;
// While it exists, this thread takes none of the memory that it has kept. That is for an allocation
// which will outlive the task, and would hold on to more than it needs.
class UsingFreshMemory {
 public:
  UsingFreshMemory();
  UsingFreshMemory(const UsingFreshMemory&) = delete;
  UsingFreshMemory& operator=(const UsingFreshMemory&) = delete;
  ~UsingFreshMemory();
};
// Whether this thread has kept an allocation of at least that size.
bool has_kept_memory(std::size_t bytes) noexcept;

template <class T>
inline constexpr bool kMovesAsBytes =
    std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>;

template <class T>
class Buffer {
 public:
  Buffer() = default;
  Buffer(Buffer&& other) noexcept { swap(other); }
  Buffer& operator=(Buffer&& other) noexcept {
    Buffer(std::move(other)).swap(*this);
    return *this;
  }
  ~Buffer() {
    clear();
    if constexpr (kOverAligned) {
      ::operator delete(data_, std::align_val_t{alignof(T)});
    } else {
      deallocate(static_cast<void*>(data_), capacity_ * sizeof(T));
    }
  }

  [[nodiscard]] T* data() const { return data_; }
  [[nodiscard]] T* begin() const { return data_; }
  [[nodiscard]] T* end() const { return data_ + size_; }
  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] std::size_t capacity() const { return capacity_; }
  [[nodiscard]] bool empty() const { return size_ == 0; }
  T& operator[](std::size_t index) const { return data_[index]; }

  void clear() {
    std::destroy_n(data_, size_);
    size_ = 0;
  }

  // Makes room for `count` more elements, and returns where the first goes.
  T* room_for(std::size_t count) {
    if (capacity_ - size_ < count) [[unlikely]] {
      grow(size_ + count);
    }
    return end();
  }

  // Takes ownership of the elements that were constructed in the room, up to `new_end`.
  void extend_to(T* new_end) { size_ = static_cast<std::size_t>(new_end - data_); }

  template <class... Args>
  T& emplace_back(Args&&... args) {
    T* const element = std::construct_at(room_for(1), std::forward<Args>(args)...);
    ++size_;
    return *element;
  }

  // Replaces the content with `count` elements whose bytes are all zero.
  void assign_zeros(std::size_t count)
    requires kMovesAsBytes<T>
  {
    size_ = 0;
    if (count != 0) std::memset(static_cast<void*>(room_for(count)), 0, count * sizeof(T));
    size_ = count;
  }

  void swap(Buffer& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
  }

 private:
  static constexpr std::size_t kFirstBytes = 256;
  static constexpr bool kOverAligned = alignof(T) > alignof(std::max_align_t);

  [[gnu::noinline]] void grow(std::size_t needed) {
    const std::size_t capacity = std::max({needed, 2 * capacity_, kFirstBytes / sizeof(T)});
    const std::size_t bytes = capacity * sizeof(T);
    if constexpr (kMovesAsBytes<T> && !kOverAligned) {
      data_ = static_cast<T*>(reallocate(data_, size_ * sizeof(T), capacity_ * sizeof(T), bytes));
      capacity_ = capacity;
    } else {
      Buffer larger;
      larger.data_ =
          static_cast<T*>(kOverAligned ? ::operator new(bytes, std::align_val_t{alignof(T)})
                                       : reallocate(nullptr, 0, 0, bytes));
      larger.capacity_ = capacity;
      larger.extend_to(std::uninitialized_move(begin(), end(), larger.data_));
      swap(larger);
    }
  }

  T* data_ = nullptr;
  std::size_t size_ = 0;
  std::size_t capacity_ = 0;
};

}  // namespace iskra::detail
