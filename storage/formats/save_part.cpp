// What the tasks of every save share, whatever the format: creating the staged file, compressing
// it, and closing it unless the task was cancelled.
#include <iskra/detail/storage/operators.h>

#include "storage/formats/arguments.h"
#include "storage/formats/compression.h"

namespace iskra::detail {

void save_part(const Compute& compute, StreamPtr frames, FormatWriter write) {
  Task& task = compute.task();
  const auto arguments = compute.arguments<SaveArguments>();
  const std::unique_ptr<PartFile> file =
      compressed(create_task_part(task, arguments.staging), arguments.compression);
  Input<char> input(task, std::move(frames));
  write({task, arguments.format, input, *file});
  task.check_cancelled();
  file->close();
}

void write_unchanged(PartToWrite part) {
  for (std::span<char> frame; !(frame = part.frames.next()).empty();) {
    part.file.write(as_text(frame));
  }
}

}  // namespace iskra::detail
