// Converts between a DataFrame's encoded rows and Arrow's arrays, in a worker. The arrays cross by
// Arrow's C data interface, so this needs no library, and no row becomes a Python object.
// iskra/sql/_arrow.py supplies the schema, and sees to it that an array has exactly its column's
// type. It needs the GIL.
#include <iskra/detail/engine/batch.h>
#include <iskra/error.h>

#include "python/native/frames/row_keys.h"
#include "python/native/objects.h"

namespace iskra::detail::python {
namespace {

// The members and their order are fixed by the interface.
struct ArrowArray {
  std::int64_t length;
  std::int64_t null_count;
  std::int64_t offset;
  std::int64_t n_buffers;
  std::int64_t n_children;
  const void** buffers;
  ArrowArray** children;
  ArrowArray* dictionary;
  void (*release)(ArrowArray*);
  void* private_data;
};
constexpr const char* kCapsuleName = "arrow_array";

// What an exported array owns. Its consumer may release it on any thread, or move a child out.
struct Exported {
  static void release(ArrowArray* array) {
    const std::unique_ptr<Exported> owned(static_cast<Exported*>(array->private_data));
    for (ArrowArray& child : owned->children) {
      if (child.release != nullptr) child.release(&child);
    }
    array->release = nullptr;
  }

  static ArrowArray make(std::int64_t length, std::int64_t nulls, std::vector<Buffer<char>> buffers,
                         std::vector<ArrowArray> children) {
    auto* const owned = new Exported{std::move(buffers), std::move(children)};
    for (Buffer<char>& buffer : owned->buffers) {
      buffer.room_for(1);  // Arrow wants an address even for no bytes.
      owned->addresses.push_back(buffer.data());
    }
    for (ArrowArray& child : owned->children) owned->child_addresses.push_back(&child);
    return {length,
            nulls,
            0,
            std::ssize(owned->buffers),
            std::ssize(owned->children),
            owned->addresses.data(),
            owned->child_addresses.data(),
            nullptr,
            &release,
            owned};
  }

  std::vector<Buffer<char>> buffers;
  std::vector<ArrowArray> children;
  std::vector<const void*> addresses{};
  std::vector<ArrowArray*> child_addresses{};
};

void append(Buffer<char>& buffer, const char* bytes, std::size_t size) {
  char* const to = buffer.room_for(size);
  copy_bytes(to, bytes, size);
  buffer.extend_to(to + size);
}

void append_bit(Buffer<char>& bits, std::int64_t index, bool bit) {
  if (index % 8 == 0) bits.emplace_back(0);
  bits[index / 8] = static_cast<char>(bits[index / 8] | static_cast<int>(bit) << (index % 8));
}

bool bit_at(const void* bits, std::int64_t index) {
  return (static_cast<const std::uint8_t*>(bits)[index / 8] >> (index % 8) & 1) != 0;
}

class ArrayBuilder {
 public:
  explicit ArrayBuilder(const Column& column)
      : column_(&column),
        width_(encoded_width(column.kind)),
        children_(column.children.begin(), column.children.end()) {
    if (has_offsets()) append_offset();
  }

  void add(Reader& in) {
    if (column_->nullable && !in.read<bool>()) return add_null();
    const ColumnKind kind = column_->kind;
    append_bit(validity_, length_, true);
    if (kind == ColumnKind::kBool) {
      append_bit(values_, length_, in.read<bool>());
    } else if (width_ != 0) {
      // Arrow has the lower half of a date.
      append(values_, in.read_bytes(width_).data(), columnar_width(kind));
    } else if (is_text(kind)) {
      const auto text = in.read<std::string_view>();
      append(values_, text.data(), text.size());
    } else {
      for (auto left = kind == ColumnKind::kStruct ? 1 : in.read_size(); left > 0; --left) {
        for (ArrayBuilder& child : children_) child.add(in);
      }
    }
    end_value();
  }

  [[nodiscard]] std::int64_t length() const { return length_; }

  ArrowArray finish() && {
    const ColumnKind kind = column_->kind;
    std::vector<ArrowArray> children;
    children.reserve(children_.size());
    for (ArrayBuilder& child : children_) children.push_back(std::move(child).finish());
    if (kind == ColumnKind::kMap) {
      const std::int64_t entries = children[0].length;
      std::vector<Buffer<char>> all_valid(1);
      children = {Exported::make(entries, 0, std::move(all_valid), std::move(children))};
      children[0].buffers[0] = nullptr;
    }
    std::vector<Buffer<char>> buffers;
    if (kind != ColumnKind::kNothing) buffers.push_back(std::move(validity_));
    if (has_offsets()) buffers.push_back(std::move(offsets_));
    if (kind != ColumnKind::kNothing && !is_nested(kind)) buffers.push_back(std::move(values_));
    return Exported::make(length_, nulls_, std::move(buffers), std::move(children));
  }

 private:
  [[nodiscard]] bool has_offsets() const {
    return width_ == 0 && column_->kind != ColumnKind::kStruct;
  }

  void add_null() {
    static constexpr std::array<char, sizeof(Int128)> kZeros{};
    append_bit(validity_, length_, false);
    ++nulls_;
    if (column_->kind == ColumnKind::kBool) {
      append_bit(values_, length_, false);
    } else if (column_->kind == ColumnKind::kStruct) {
      for (ArrayBuilder& child : children_) child.add_null();
    } else {
      append(values_, kZeros.data(), columnar_width(column_->kind));
    }
    end_value();
  }

  void end_value() {
    ++length_;
    if (has_offsets()) append_offset();
  }

  void append_offset() {
    const std::size_t end = children_.empty() ? values_.size() : children_[0].length_;
    if (!std::in_range<std::int32_t>(end))
      throw Error("the column " + column_->name + " has more than 2 GiB in one batch or group");
    const auto offset = static_cast<std::int32_t>(end);
    append(offsets_, reinterpret_cast<const char*>(&offset), sizeof offset);
  }

  const Column* column_;
  std::size_t width_;
  std::vector<ArrayBuilder> children_;
  std::int64_t length_ = 0;
  std::int64_t nulls_ = 0;
  Buffer<char> validity_;
  Buffer<char> offsets_;
  Buffer<char> values_;
};

// Gathers the rows of some frames into batches.
class BatchMaker {
 public:
  // With a `key`, a batch is a run of rows with one key. Otherwise it has up to `most_rows`, and
  // ends sooner once it has `most_bytes`.
  BatchMaker(py::object frames, Column row, const std::optional<std::vector<KeyColumn>>& key,
             std::int64_t most_rows, std::size_t most_bytes)
      : frames_(std::move(frames)),
        row_(std::move(row)),
        most_rows_(most_rows),
        most_bytes_(most_bytes) {
    if (key) keys_.emplace(row_, *key);
  }

  // Returns the capsule of the next batch, or None at the end.
  py::object next() {
    ArrayBuilder batch(row_);
    for (std::size_t bytes = 0; has_row() && belongs(batch.length(), bytes);) {
      bytes += in_.rest().size();
      batch.add(in_);
      bytes -= in_.rest().size();
    }
    if (batch.length() == 0) return py::none();
    return take(PyCapsule_New(
        new ArrowArray(std::move(batch).finish()), kCapsuleName, [](PyObject* capsule) {
          const std::unique_ptr<ArrowArray> array(
              static_cast<ArrowArray*>(PyCapsule_GetPointer(capsule, kCapsuleName)));
          if (array->release != nullptr) array->release(array.get());
        }));
  }

 private:
  bool has_row() {
    if (!in_.empty()) return true;
    frame_ = next_of(frames_);
    if (frame_) in_ = Reader(py::bytes(frame_));
    return !in_.empty();
  }

  // Whether the next row goes into a batch that has this much.
  bool belongs(std::int64_t rows, std::size_t bytes) {
    if (!keys_) return rows < most_rows_ && bytes < most_bytes_;
    Reader ahead = in_;
    key_.clear();
    keys_->add(ahead, key_);
    if (rows == 0) first_key_.assign(key_.begin(), key_.end());
    return std::ranges::equal(key_, first_key_);
  }

  py::object frames_;
  Column row_;
  std::int64_t most_rows_;
  std::size_t most_bytes_;
  std::optional<RowKeys> keys_;
  Buffer<char> key_;
  std::string first_key_;
  py::object frame_;
  Reader in_{{}};
};

// Appends the value at `index` of the array.
void write_value(const Column& column, const ArrowArray& array, std::int64_t index, Writer& out) {
  const ColumnKind kind = column.kind;
  index += array.offset;
  const bool is_null =
      kind == ColumnKind::kNothing ||
      (array.null_count != 0 && array.buffers[0] != nullptr && !bit_at(array.buffers[0], index));
  if (column.nullable) out.write(!is_null);
  if (is_null && !column.nullable) throw Error("the key of a map is null");
  if (is_null) return;
  if (kind == ColumnKind::kStruct) {
    for (std::size_t i = 0; i < column.children.size(); ++i)
      write_value(column.children[i], *array.children[i], index, out);
    return;
  }
  if (kind == ColumnKind::kBool) return out.write(bit_at(array.buffers[1], index));
  const auto* const numbers = static_cast<const std::int32_t*>(array.buffers[1]);
  if (kind == ColumnKind::kDate) return out.write(std::int64_t{numbers[index]});
  if (const std::size_t width = encoded_width(kind))
    return out.write_bytes({static_cast<const char*>(array.buffers[1]) + index * width, width});
  const std::int32_t first = numbers[index];
  const std::int32_t end = numbers[index + 1];
  if (is_text(kind))
    return out.write(
        std::string_view(static_cast<const char*>(array.buffers[2]) + first, end - first));
  out.write_size(end - first);
  const ArrowArray& elements = *array.children[0];
  for (std::int64_t at = first; at < end; ++at) {
    if (kind == ColumnKind::kList) {
      write_value(column.children[0], elements, at, out);
    } else {
      write_value(column.children[0], *elements.children[0], elements.offset + at, out);
      write_value(column.children[1], *elements.children[1], elements.offset + at, out);
    }
  }
}

// Returns a frame of the batch's rows from `first` on, and the index of the row after them.
py::tuple batch_frame(const py::capsule& batch, const Column& row, std::int64_t first) {
  const auto* const array =
      static_cast<ArrowArray*>(PyCapsule_GetPointer(batch.ptr(), kCapsuleName));
  if (array == nullptr) throw py::error_already_set();
  Writer frame;
  while (first < array->length && frame.size() < kBatchBytes)
    write_value(row, *array, first++, frame);
  return py::make_tuple(bytes_of(frame.bytes()), first);
}

}  // namespace

void bind_arrow(py::module_& module) {
  py::class_<BatchMaker>(module, "BatchMaker")
      .def(py::init<const py::iterator&, Column, const std::optional<std::vector<KeyColumn>>&,
                    std::int64_t, std::size_t>())
      .def("next", &BatchMaker::next);
  module.def("batch_frame", &batch_frame);
}

}  // namespace iskra::detail::python
