// What the tasks of every save share, whatever the format: creating each staged file, compressing
// it, and closing it unless the task was cancelled.
#include <iskra/detail/storage/operators.h>

#include "storage/formats/arguments.h"
#include "storage/formats/compression.h"
#include "storage/table/partitioned_rows.h"

namespace iskra::detail {

void save_part(const Compute& compute, StreamPtr frames, FormatWriter write) {
  Task& task = compute.task();
  const auto arguments = compute.arguments<SaveArguments>();
  std::size_t files = 0;
  const auto save = [&](const std::string& folder, Input<char>& input) {
    const std::unique_ptr<PartFile> file = compressed(
        create_task_part(task, arguments.staging, folder, files++), arguments.compression);
    write({task, arguments.format, input, *file});
    task.check_cancelled();
    file->close();
  };
  Input<char> input(task, count_rows(std::move(frames), task.saved_rows));
  if (!arguments.partitioning.columns.empty()) {
    for_each_partition(arguments.partitioning, input, save);
  } else if (!arguments.staging.skips_empty_parts || !input.peek().empty()) {
    save({}, input);
  }
}

void write_unchanged(PartToWrite part) {
  for (std::span<char> frame; !(frame = part.frames.next()).empty();) {
    part.file.write(as_text(frame));
  }
}

}  // namespace iskra::detail
