#include "net/tls.h"

#include <openssl/err.h>
#include <openssl/pem.h>
#include <openssl/ssl.h>

#include "base/system.h"
#include "base/text.h"

namespace nodemark::net {
namespace {

// Before main, since any use of OpenSSL would read the host's configuration, and that may name
// modules which a static program cannot load.
[[maybe_unused]] const int kInitialised = OPENSSL_init_crypto(OPENSSL_INIT_NO_LOAD_CONFIG, nullptr);

int no_passphrase(char*, int, int, void*) { return -1; }

Owned<BIO> reader_of(std::string_view text) {
  return {BIO_new_mem_buf(text.empty() ? "" : text.data(), static_cast<int>(text.size())),
          BIO_free_all};
}

// The places compiled into OpenSSL are Debian's, and the binary runs on any distribution.
X509_STORE* load_system_authorities() {
  X509_STORE* store = X509_STORE_new();
  X509_STORE_load_path(store,
                       environment_variable("SSL_CERT_DIR").value_or("/etc/ssl/certs").c_str());
  if (const auto file = environment_variable("SSL_CERT_FILE")) {
    X509_STORE_load_file(store, file->c_str());
  } else {
    for (const char* bundle :
         {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
          "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
      if (X509_STORE_load_file(store, bundle) == 1) break;
    }
  }
  ERR_clear_error();
  return store;
}

TlsContext new_context(const SSL_METHOD* method) {
  TlsContext context(SSL_CTX_new(method), SSL_CTX_free);
  SSL_CTX_set_min_proto_version(context.get(), TLS1_2_VERSION);
  SSL_CTX_set_security_level(context.get(), 1);  // As Go: old clusters have 1024-bit keys.
  SSL_CTX_set_options(context.get(), SSL_OP_NO_RENEGOTIATION | SSL_OP_NO_TICKET);
  SSL_CTX_set_mode(context.get(), SSL_MODE_RELEASE_BUFFERS | SSL_MODE_NO_AUTO_CHAIN);
  SSL_CTX_set_read_ahead(context.get(), 1);  // Otherwise each record takes two system calls.
  SSL_CTX_set_session_cache_mode(context.get(), SSL_SESS_CACHE_OFF);
  SSL_CTX_set_num_tickets(context.get(), 0);
  return context;
}

Result<TlsContext> with_identity(TlsContext context, std::string_view chain_pem,
                                 std::string_view key_pem) {
  const std::vector<Owned<X509>> chain = read_certificates(chain_pem);
  if (chain.empty()) return fail("the certificate is missing or is not in PEM form");
  const Owned<EVP_PKEY> key = read_private_key(key_pem);
  if (!key) return fail("the private key is missing, encrypted or not in PEM form");
  if (SSL_CTX_use_cert_and_key(context.get(), chain[0].get(), key.get(), nullptr, 1) != 1) {
    return fail(cat("the certificate and the private key do not go together: ", take_tls_error()));
  }
  for (std::size_t i = 1; i < chain.size(); ++i) {
    SSL_CTX_add1_chain_cert(context.get(), chain[i].get());
  }
  return context;
}

}  // namespace

Result<TlsContext> client_context(std::string_view ca_pem, std::string_view chain_pem,
                                  std::string_view key_pem) {
  TlsContext context = new_context(TLS_client_method());
  SSL_CTX_set_verify(context.get(), SSL_VERIFY_PEER, nullptr);
  // As in Go, any certificate that the user trusts is an anchor, self-signed or not.
  X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context.get()), X509_V_FLAG_PARTIAL_CHAIN);
  if (ca_pem.empty()) {
    static X509_STORE* const system_authorities = load_system_authorities();
    SSL_CTX_set1_cert_store(context.get(), system_authorities);
  } else {
    const std::vector<Owned<X509>> authorities = read_certificates(ca_pem);
    if (authorities.empty()) return fail("the certificate authority is not in PEM form");
    for (const Owned<X509>& authority : authorities) {
      X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), authority.get());
    }
  }
  if (chain_pem.empty() && key_pem.empty()) return context;
  return with_identity(std::move(context), chain_pem, key_pem);
}

Result<TlsContext> server_context(std::string_view chain_pem, std::string_view key_pem) {
  return with_identity(new_context(TLS_server_method()), chain_pem, key_pem);
}

std::vector<Owned<X509>> read_certificates(std::string_view pem) {
  const Owned<BIO> reader = reader_of(pem);
  std::vector<Owned<X509>> certificates;
  while (X509* certificate = PEM_read_bio_X509(reader.get(), nullptr, no_passphrase, nullptr)) {
    certificates.emplace_back(certificate, X509_free);
  }
  ERR_clear_error();
  return certificates;
}

Owned<EVP_PKEY> read_private_key(std::string_view pem) {
  const Owned<BIO> reader = reader_of(pem);
  EVP_PKEY* key = PEM_read_bio_PrivateKey(reader.get(), nullptr, no_passphrase, nullptr);
  ERR_clear_error();
  return {key, EVP_PKEY_free};
}

std::string take_tls_error() {
  const char* reason = ERR_reason_error_string(ERR_peek_error());
  ERR_clear_error();
  return reason != nullptr ? reason : "unknown TLS error";
}

}  // namespace nodemark::net
