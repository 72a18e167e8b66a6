#include "storage/formats/parquet/served_file.h"

namespace iskra::detail {
namespace {

ParquetRequest::Need need_of(const TableQuery& query, const GivenColumns& given,
                             std::size_t column) {
  using Need = ParquetRequest::Need;
  if (given.overrides(column)) return Need::kNotRead;
  if (column < query.fields) {
    return query.row.children[column].nullable || given.has(column) ? Need::kIfPresent
                                                                    : Need::kRequired;
  }
  const auto compares = [&](const Predicate& predicate) {
    return predicate.column == column && !predicate.operands.empty();
  };
  const bool is_string = query.row.children[column].kind == ColumnKind::kString;
  return is_string && std::ranges::none_of(query.where, compares) ? Need::kOnlyNulls
                                                                  : Need::kCompared;
}

}  // namespace

ParquetRequest ServedFile::request_for(const TableQuery& query, const GivenColumns& given) {
  const FileVersion version = file_->pin_version();
  ParquetRequest request{version.size, encoded(std::tie(path_, version)), query.row};
  for (std::size_t i = 0; i < query.row.children.size(); ++i) {
    request.needs.push_back(need_of(query, given, i));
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
