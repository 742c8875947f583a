// TLS settings for clients and servers: version 1.2 at least, and no configuration file.
#pragma once

#include <openssl/types.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.h"

namespace nodemark::net {

// Owns an OpenSSL object, given the function that frees it.
template <typename T>
using Owned = std::unique_ptr<T, void (*)(T*)>;

using TlsContext = std::shared_ptr<SSL_CTX>;

// Trusts `ca_pem`, or else the system's authorities. The certificate and key may both be empty.
Result<TlsContext> client_context(std::string_view ca_pem, std::string_view chain_pem,
                                  std::string_view key_pem);
Result<TlsContext> server_context(std::string_view chain_pem, std::string_view key_pem);

// Those before the first that does not parse.
std::vector<Owned<X509>> read_certificates(std::string_view pem);
// Null if there is none, or if it needs a passphrase.
Owned<EVP_PKEY> read_private_key(std::string_view pem);

// The cause of OpenSSL's last failure. Empties its error queue.
std::string take_tls_error();

}  // namespace nodemark::net
