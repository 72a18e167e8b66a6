#include <iskra/detail/file_formats.h>

#include "storage/compression.h"

namespace iskra::detail {

// The arguments are the staging folder, the compression of the whole file, and the format's own.
void save_part(const Compute& compute, StreamPtr frames, FormatWriter write) {
  Task& task = compute.task();
  Reader arguments = compute.arguments();
  std::unique_ptr<PartFile> file = task.create_part(arguments.read<std::string>());
  file = compressed(std::move(file), arguments.read<Compression>());
  Input<char> input(task, std::move(frames));
  write({task, arguments, input, *file});
  task.check_cancelled();
  file->close();
}

void write_unchanged(Saving saving) {
  for (std::span<char> frame; !(frame = saving.frames.next()).empty();) {
    saving.file.write(as_text(frame));
  }
}

}  // namespace iskra::detail
