// Lets a server on loopback refuse the other users of its machine. Any thread may call it.
#pragma once

namespace iskra::detail {

// Whether the other end of this connected TCP socket, on loopback, belongs to another user than
// this process's and root. It is false where the kernel does not say, as in some sandboxes.
bool peer_is_another_user(int socket);

}  // namespace iskra::detail
