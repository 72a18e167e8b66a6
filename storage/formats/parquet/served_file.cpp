#include "storage/formats/parquet/served_file.h"

namespace iskra::detail {

ParquetRequest ServedFile::request_for(const TableQuery& query, const GivenColumns& given) {
  using Need = ParquetRequest::Need;
  const FileVersion version = file_->pin_version();
  ParquetRequest request{version.size, encoded(std::tie(path_, version)), query.row};
  for (std::size_t i = 0; i < query.row.children.size(); ++i) {
    const bool may_lack = query.row.children[i].nullable || given.has(i);
    request.needs.push_back(given.overrides(i) ? Need::kNotRead
                            : may_lack         ? Need::kIfPresent
                                               : Need::kRequired);
  }
  return request;
}

ConnectorSocket::Message ServedFile::serve(ConnectorRequest& request) {
  for (;;) {
    const ConnectorSocket::Message message = request.receive();
    if (message.kind != ConnectorMessage::kWant) return message;
    const auto [offset, length] = decoded<ByteRange>(message.bytes);
    const auto size = static_cast<std::size_t>(length);
    const std::size_t count = file_->read_at(offset, {bytes_.room_for(size), size});
    request.send(ConnectorMessage::kData, {bytes_.data(), count});
  }
}

}  // namespace iskra::detail
