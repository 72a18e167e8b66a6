// Maps the input, distributes an entry for each record by the key's first two bytes, sorts each of
// those buckets in the cache, and gathers the records.
#include <span>

#include "common.h"

namespace {

// The 10 bytes of the key, and then the 48-bit address of the record.
__extension__ using Entry = unsigned __int128;

constexpr std::size_t kRecordBytes = 100;
constexpr std::size_t kBuckets = 1 << 16;

std::size_t bucket_of(const char* record) {
  return static_cast<unsigned char>(record[0]) << 8 | static_cast<unsigned char>(record[1]);
}

Entry entry_of(const char* record) {
  std::array<u64, 2> words{};
  std::memcpy(words.data(), record, sizeof words);
  return Entry{__builtin_bswap64(words[0])} << 64 | __builtin_bswap64(words[1]) >> 48 << 48 |
         reinterpret_cast<u64>(record);
}

const char* record_of(Entry entry) {
  return reinterpret_cast<const char*>(static_cast<u64>(entry) << 16 >>
                                       16);  // NOLINT(performance-no-int-to-ptr)
}

std::string_view mapped(const std::filesystem::path& path) {
  const std::size_t size = std::filesystem::file_size(path);
  void* const start =
      mmap(nullptr, size, PROT_READ, MAP_SHARED | MAP_POPULATE, open(path.c_str(), O_RDONLY), 0);
  check(start != MAP_FAILED, "mmap");
  return {static_cast<char*>(start), size};
}

// One pass of a radix sort, by the key's byte at `index`.
void distribute(std::span<const Entry> from, Entry* to, int index) {
  const auto digit = [index](const Entry& entry) {
    return reinterpret_cast<const unsigned char*>(&entry)[15 - index];
  };
  std::array<u32, 257> starts{};
  for (const Entry& entry : from) ++starts[digit(entry) + 1];
  for (std::size_t i = 1; i < starts.size(); ++i) starts[i] += starts[i - 1];
  for (const Entry& entry : from) to[starts[digit(entry)]++] = entry;
}

void sort_bucket(std::span<Entry> bucket, std::vector<Entry>& sorted) {
  sorted.resize(bucket.size());
  distribute(bucket, sorted.data(), 4);
  distribute(sorted, bucket.data(), 3);
  distribute(bucket, sorted.data(), 2);
  // They are nearly in order by now.
  for (std::size_t i = 1; i < sorted.size(); ++i) {
    for (std::size_t j = i; j > 0 && sorted[j] < sorted[j - 1]; --j)
      std::swap(sorted[j], sorted[j - 1]);
  }
}

// Writes the buckets that lie between these neighbouring starts.
void write_buckets(Entry* entries, std::span<const u32> starts, int file) {
  constexpr std::size_t kAhead = 16;
  std::vector<Entry> sorted;
  std::vector<char> out(kRecordBytes * 5120);
  std::size_t used = 0;
  for (std::size_t bucket = 0; bucket + 1 < starts.size(); ++bucket) {
    if (starts[bucket] == starts[bucket + 1]) continue;
    sort_bucket({entries + starts[bucket], entries + starts[bucket + 1]}, sorted);
    for (std::size_t i = 0; i < sorted.size(); ++i) {
      if (i + kAhead < sorted.size()) {
        for (const int offset : {0, 64, 99})
          __builtin_prefetch(record_of(sorted[i + kAhead]) + offset);
      }
      std::memcpy(out.data() + used, record_of(sorted[i]), kRecordBytes);
      used += kRecordBytes;
      if (used == out.size()) write_all(file, {out.data(), std::exchange(used, 0)});
    }
  }
  write_all(file, {out.data(), used});
}

}  // namespace

int main(int /*argc*/, char** argv) {
  const auto files = parts_of(std::filesystem::path(argv[1]) / "records");
  std::vector<std::string_view> texts(files.size());
  const auto for_each_record = [&](int thread, auto visit) {
    for (std::size_t i = thread; i < texts.size(); i += 2) {
      for (const char* record = texts[i].begin(); record < texts[i].end(); record += kRecordBytes) {
        __builtin_prefetch(record + 32 * kRecordBytes);
        visit(record);
      }
    }
  };

  // Each thread's count for each bucket, and later where its next entry goes.
  std::array<std::vector<u32>, 2> next{std::vector<u32>(kBuckets), std::vector<u32>(kBuckets)};
  on_both_threads([&](int thread) {
    for (std::size_t i = thread; i < files.size(); i += 2) texts[i] = mapped(files[i]);
    for_each_record(thread, [&](const char* record) { ++next[thread][bucket_of(record)]; });
  });
  std::vector<u32> starts(kBuckets + 1);
  u32 total = 0;
  for (std::size_t bucket = 0; bucket < kBuckets; ++bucket) {
    for (std::vector<u32>& counts : next) {
      const u32 count = std::exchange(counts[bucket], total);
      total += count;
    }
    starts[bucket + 1] = total;
  }

  auto* const entries = huge_array<Entry>(total);
  on_both_threads([&](int thread) {
    for_each_record(thread, [&](const char* record) {
      entries[next[thread][bucket_of(record)]++] = entry_of(record);
    });
  });
  const auto middle = std::ranges::lower_bound(starts, total / 2);
  on_both_threads([&](int thread) {
    const std::span half =
        thread == 0 ? std::span(starts.begin(), middle + 1) : std::span(middle, starts.end());
    write_buckets(entries, half, create_part(argv[2], thread));
  });
}
