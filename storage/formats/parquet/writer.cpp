// The engine's side of writing Parquet. It sends the connector frames, and gets the file's bytes
// back.
#include <iskra/detail/storage/operators.h>

#include "storage/formats/arguments.h"
#include "storage/fs/remote/connector_client.h"

namespace iskra::detail {

void write_parquet(PartToWrite part) {
  const auto [row, compression, row_group_bytes] = decoded<ParquetWriteArguments>(part.arguments);
  ConnectorRequest request({"write Parquet"}, ConnectorMessage::kWriteParquet, row, compression,
                           std::min(row_group_bytes, part.task.slot_bytes() / 8));
  const auto take_output = [&] {
    for (ConnectorSocket::Message message;
         (message = request.receive()).kind == ConnectorMessage::kData;) {
      part.file.write(message.bytes);
    }
  };
  // A frame is computed while the connector works on the one before.
  for (bool more = true; more;) {
    const std::string_view frame = as_text(part.frames.next());
    take_output();
    request.send(ConnectorMessage::kData, frame);
    more = !frame.empty();
  }
  take_output();
}

}  // namespace iskra::detail
