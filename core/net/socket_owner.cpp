// Finds the user who owns a TCP socket, by asking the kernel over netlink.
#include "core/net/socket_owner.h"

#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstdint>
#include <cstring>
#include <fstream>
#include <optional>

namespace iskra::detail {
namespace {

union Address {
  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;

  void copy_to(__be32* host, __be16& port) const {
    if (any.sa_family == AF_INET) {
      std::memcpy(host, &v4.sin_addr, sizeof v4.sin_addr);
      port = v4.sin_port;
    } else {
      std::memcpy(host, &v6.sin6_addr, sizeof v6.sin6_addr);
      port = v6.sin6_port;
    }
  }
};

// Asks the kernel about the socket that is bound to `from` and connected to `to`; see sock_diag(7).
std::optional<uid_t> owner_of(const Address& from, const Address& to) {
  struct {
    nlmsghdr header;
    inet_diag_req_v2 body;
  } request{};
  request.header = {sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST};
  request.body.sdiag_family = from.any.sa_family;
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& id = request.body.id;
  from.copy_to(id.idiag_src, id.idiag_sport);
  to.copy_to(id.idiag_dst, id.idiag_dport);
  id.idiag_cookie[0] = id.idiag_cookie[1] = INET_DIAG_NOCOOKIE;

  struct {
    nlmsghdr header;
    inet_diag_msg body;
  } answer{};
  const int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
  if (kernel < 0) return std::nullopt;
  const bool is_answered = send(kernel, &request, sizeof request, 0) == sizeof request &&
                           recv(kernel, &answer, sizeof answer, MSG_DONTWAIT) == sizeof answer &&
                           answer.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
  close(kernel);
  return is_answered ? std::optional<uid_t>(answer.body.idiag_uid) : std::nullopt;
}

// Whether the user may be one from outside this user namespace. In such a namespace the machine's
// root, who forwards a pod's ports, appears as "nobody".
bool may_be_outside_namespace(uid_t user) {
  constexpr uid_t kNobody = 65534;
  std::uint64_t inside = 0;
  std::uint64_t outside = 0;
  std::uint64_t count = 0;
  return user == kNobody && std::ifstream("/proc/self/uid_map") >> inside >> outside >> count &&
         count != UINT32_MAX;
}

}  // namespace

bool peer_is_another_user(int socket) {
  Address own{};
  Address peer{};
  socklen_t size = sizeof(Address);
  if (getsockname(socket, &own.any, &size) != 0 || getpeername(socket, &peer.any, &size) != 0)
    return false;
  const std::optional<uid_t> user = owner_of(peer, own);
  return user && *user != 0 && *user != geteuid() && !may_be_outside_namespace(*user);
}

}  // namespace iskra::detail
