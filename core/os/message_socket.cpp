// Sends and receives messages and file descriptors over a Unix socket.
#include "core/os/message_socket.h"

#include <iskra/error.h>
#include <poll.h>
#include <sys/socket.h>

#include <cerrno>

namespace iskra::detail {
namespace {

using Header = std::pair<std::uint32_t, std::uint8_t>;
constexpr std::size_t kHeaderBytes = 5;

// A message of one byte, with room for a descriptor.
struct DescriptorMessage {
  DescriptorMessage() = default;
  DescriptorMessage(const DescriptorMessage&) = delete;
  DescriptorMessage& operator=(const DescriptorMessage&) = delete;

  char byte = 0;
  iovec piece{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr message{.msg_iov = &piece,
                 .msg_iovlen = 1,
                 .msg_control = control.data(),
                 .msg_controllen = control.size()};
};

}  // namespace

void ByteMessageSocket::send_message(std::uint8_t kind, std::string_view bytes) {
  if (bytes.size() > UINT32_MAX) throw IoError("a value or a page is larger than 4 GiB");
  write(encoded(Header(bytes.size(), kind)));
  write(bytes);
}

std::pair<std::uint8_t, std::string_view> ByteMessageSocket::receive_message(std::span<char> room) {
  std::array<char, kHeaderBytes> header{};
  read(header);
  const auto [size, kind] = decoded<Header>({header.data(), header.size()});
  if (room.size() != size) room = {received_.room_for(size), size};
  read(room);
  return {kind, {room.data(), size}};
}

void ByteMessageSocket::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count =
        ::send(socket_.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count > 0) {
      bytes.remove_prefix(count);
    } else {
      await(POLLOUT);
    }
  }
}

void ByteMessageSocket::read(std::span<char> into) {
  while (!into.empty()) {
    const ssize_t count = recv(socket_.get(), into.data(), into.size(), MSG_DONTWAIT);
    if (count == 0) throw EndOfStream{};
    if (count > 0) {
      into = into.subspan(count);
    } else {
      await(POLLIN);
    }
  }
}

// Handles a send or a recv that has just failed. It waits for the socket if errno says to try
// again, and otherwise throws EndOfStream.
void ByteMessageSocket::await(short events) {
  constexpr int kWaitMilliseconds = 100;
  if (errno != EAGAIN && errno != EINTR) throw EndOfStream{};
  pollfd wanted{socket_.get(), events, 0};
  if (poll(&wanted, 1, on_wait_ ? kWaitMilliseconds : -1) == 0) on_wait_();
}

std::pair<Descriptor, Descriptor> socket_pair() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("cannot make a socket");
  }
  return {Descriptor(ends[0]), Descriptor(ends[1])};
}

bool send_descriptor(int socket, const Descriptor& passed) {
  DescriptorMessage envelope;
  cmsghdr* const header = CMSG_FIRSTHDR(&envelope.message);
  *header = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int number = passed.get();
  std::memcpy(CMSG_DATA(header), &number, sizeof number);
  return TEMP_FAILURE_RETRY(sendmsg(socket, &envelope.message, MSG_NOSIGNAL)) == 1;
}

std::optional<Descriptor> receive_descriptor(int socket) {
  DescriptorMessage envelope;
  if (TEMP_FAILURE_RETRY(recvmsg(socket, &envelope.message, MSG_CMSG_CLOEXEC)) != 1) return {};
  const cmsghdr* const header = CMSG_FIRSTHDR(&envelope.message);
  if (header == nullptr) return {};
  int number = -1;
  std::memcpy(&number, CMSG_DATA(header), sizeof number);
  return Descriptor(number);
}

}  // namespace iskra::detail
