// What the two single-purpose programs share. Each takes the arguments DATA OUTPUT, runs on two
// threads, and relies on every property of its workload's input. They show how fast a machine can
// give these answers at all.
#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <string>
#include <thread>
#include <utility>
#include <vector>

using u32 = std::uint32_t;
using u64 = std::uint64_t;

inline void check(bool is_fine, const char* what) {
  if (is_fine) return;
  std::perror(what);
  std::_Exit(1);
}

// An array of zeros on huge pages, which is never freed.
template <class T>
T* huge_array(std::size_t count) {
  constexpr std::size_t kHugePage = std::size_t{2} << 20;
  const std::size_t bytes = count * sizeof(T) + 2 * kHugePage;
  void* const start =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  check(start != MAP_FAILED, "mmap");
  madvise(start, bytes, MADV_HUGEPAGE);
  return reinterpret_cast<T*>(static_cast<char*>(start) +
                              -reinterpret_cast<std::uintptr_t>(start) % kHugePage);
}

inline std::vector<std::filesystem::path> parts_of(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> parts(std::filesystem::directory_iterator(folder), {});
  std::ranges::sort(parts);
  return parts;
}

// Calls `work(0)` and `work(1)` at once.
void on_both_threads(auto work) {
  const std::jthread other(work, 1);
  work(0);
}

inline int create_part(const std::filesystem::path& folder, int index) {
  std::filesystem::create_directories(folder);
  const std::filesystem::path path = folder / ("part-0000" + std::to_string(index));
  const int file = open(path.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0644);
  check(file >= 0, "create");
  return file;
}

inline void write_all(int file, std::string_view bytes) {
  check(write(file, bytes.data(), bytes.size()) == std::ssize(bytes), "write");
}
