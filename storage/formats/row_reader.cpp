#include "storage/formats/row_reader.h"

#include <absl/cleanup/cleanup.h>
#include <iskra/error.h>

#include "storage/table/listed_input.h"

namespace iskra::detail {

RowReader::RowReader(const Compute& compute, TableQuery query, std::string bad_rows)
    : compute_(compute),
      query_(std::move(query)),
      split_(text_of(open_split(compute))),
      given_(query_, split_.path, decoded<ListedSplit>(compute.split()).given),
      cells_(query_.row.children.size()),
      bad_rows_folder_(std::move(bad_rows)) {}

bool RowReader::read_record(Writer& out) {
  // A reader that has failed must not publish the bad rows that it has seen so far.
  absl::Cleanup drop_bad_rows = [this] { bad_rows_.reset(); };
  while (next_row()) {
    if (take_row(out)) {
      std::move(drop_bad_rows).Cancel();
      return true;
    }
    compute_.task().check_cancelled();
  }
  if (bad_rows_) bad_rows_->finish();
  return false;
}

// Appends the current row as a record, unless it is bad or fails `where`.
bool RowReader::take_row(Writer& out) {
  const std::size_t start = out.size();
  try {
    convert_row(out);
  } catch (const ParseError& error) {
    out.truncate(start);
    reject(error.what());
    return false;
  }
  return query_.where.empty() || passes(out, start);
}

// Tests the row that starts at `start` in `out`. It leaves the record's own fields there if the row
// passes, and else nothing.
bool RowReader::passes(Writer& out, std::size_t start) {
  Reader in(out.bytes().substr(start));
  std::size_t record_end = 0;
  for (std::size_t i = 0; i < cells_.size(); ++i) {
    cells_[i] = read_cell(query_.row.children[i], in);
    if (i + 1 == query_.fields) record_end = out.size() - in.rest().size();
  }
  const bool is_kept = std::ranges::all_of(query_.where, [&](const Predicate& predicate) {
    return predicate.passes(cells_[predicate.column]);
  });
  out.truncate(is_kept ? record_end : start);
  return is_kept;
}

void RowReader::reject(std::string_view cause) {
  if (drops_bad_rows_) return;
  const auto [offset, text] = source();
  if (bad_rows_folder_.empty()) throw_bad_row(split_.path, offset, cause);
  if (!bad_rows_) {
    Column record = query_.row;
    record.children.resize(query_.fields);
    bad_rows_.emplace(compute_, bad_rows_folder_, split_, record);
    compute_.task().add_task_completion_listener(
        [reader = shared_from_this()] { reader->read_rest(); });
  }
  bad_rows_->add(offset, text, cause);
}

// An action such as `take` stops before the end of the split. The rows that it has passed over must
// still be set aside, and their file must be complete.
void RowReader::read_rest() {
  for (Writer unused; bad_rows_ && !compute_.task().is_interrupted(); unused.clear()) {
    read_record(unused);
  }
}

}  // namespace iskra::detail
