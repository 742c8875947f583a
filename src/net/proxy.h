// Reaching a server through a proxy.
#pragma once

#include "base/async.h"
#include "base/result.h"
#include "net/http.h"
#include "net/url.h"

namespace nodemark::net {

class Socket;

// Proxy-Authorization, if the proxy's URL names a user.
Headers proxy_credentials(const Url& proxy);

// Asks the HTTP or SOCKS5 proxy at the other end of `socket` to pass bytes to and from `server`.
Task<Result<>> open_tunnel(Socket& socket, const Url& proxy, const Url& server);

}  // namespace nodemark::net
