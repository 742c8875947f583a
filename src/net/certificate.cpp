#include "net/certificate.h"

#include <arpa/inet.h>
#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <algorithm>
#include <array>
#include <stdexcept>

#include "net/tls.h"
#include "net/url.h"

namespace nodemark::net {
namespace {

// Making a certificate takes no input that could be wrong, so only a broken library fails.
void must(bool succeeded) {
  if (!succeeded) throw std::runtime_error("cannot make a certificate: " + take_tls_error());
}

std::string written_by(const auto& write) {
  const Owned<BIO> memory(BIO_new(BIO_s_mem()), BIO_free_all);
  must(write(memory.get()) == 1);
  char* data = nullptr;
  const long size = BIO_get_mem_data(memory.get(), &data);
  return {data, static_cast<std::size_t>(size)};
}

void add_names(X509* certificate, const std::vector<std::string>& names) {
  const Owned<GENERAL_NAMES> list(GENERAL_NAMES_new(), GENERAL_NAMES_free);
  for (const std::string& name : names) {
    GENERAL_NAME* entry =
        a2i_GENERAL_NAME(nullptr, nullptr, nullptr,
                         address_bytes(name).empty() ? GEN_DNS : GEN_IPADD, name.c_str(), 0);
    must(entry != nullptr && sk_GENERAL_NAME_push(list.get(), entry) > 0);
  }
  must(X509_add1_ext_i2d(certificate, NID_subject_alt_name, list.get(), 0, 0) == 1);
}

std::vector<std::string> names_of(const X509* certificate) {
  const Owned<GENERAL_NAMES> list(static_cast<GENERAL_NAMES*>(X509_get_ext_d2i(
                                      certificate, NID_subject_alt_name, nullptr, nullptr)),
                                  GENERAL_NAMES_free);
  std::vector<std::string> names;
  for (int i = 0; i < sk_GENERAL_NAME_num(list.get()); ++i) {
    const GENERAL_NAME* entry = sk_GENERAL_NAME_value(list.get(), i);
    if (entry->type != GEN_DNS && entry->type != GEN_IPADD) continue;
    const auto* data = reinterpret_cast<const char*>(ASN1_STRING_get0_data(entry->d.ia5));
    const int size = ASN1_STRING_length(entry->d.ia5);
    std::array<char, INET6_ADDRSTRLEN> text{};
    if (entry->type == GEN_DNS) {
      names.emplace_back(data, size);
    } else if (size == 4 || size == 16) {
      names.emplace_back(inet_ntop(size == 4 ? AF_INET : AF_INET6, data, text.data(), text.size()));
    }
  }
  return names;
}

Time time_of(const ASN1_TIME* time) {
  std::tm fields{};
  ASN1_TIME_to_tm(time, &fields);
  return Time(std::chrono::seconds(timegm(&fields)));
}

}  // namespace

Certificate Certificate::make(const std::vector<std::string>& names, Time not_before,
                              Time not_after) {
  const Owned<EVP_PKEY> key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free);
  const Owned<X509> owned(X509_new(), X509_free);
  X509* made = owned.get();
  const Owned<BIGNUM> serial(BN_new(), BN_free);
  must(key && BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1);
  BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made));
  X509_set_version(made, X509_VERSION_3);
  // Verifiers look certificates up by subject, so two in one bundle must not share it.
  const std::string subject = "nodemark-" + std::to_string(BN_mod_word(serial.get(), 1U << 31U));
  X509_NAME_add_entry_by_NID(X509_get_subject_name(made), NID_commonName, MBSTRING_ASC,
                             reinterpret_cast<const unsigned char*>(subject.c_str()), -1, -1, 0);
  X509_set_issuer_name(made, X509_get_subject_name(made));
  ASN1_TIME_set(X509_getm_notBefore(made), not_before.time_since_epoch() / 1s);
  ASN1_TIME_set(X509_getm_notAfter(made), not_after.time_since_epoch() / 1s);
  add_names(made, names);
  must(X509_set_pubkey(made, key.get()) == 1 && X509_sign(made, key.get(), EVP_sha256()) > 0);
  return {written_by([&](BIO* out) { return PEM_write_bio_X509(out, made); }),
          written_by([&](BIO* out) {
            return PEM_write_bio_PrivateKey(out, key.get(), nullptr, nullptr, 0, nullptr, nullptr);
          }),
          names_of(made), whole_seconds(not_before), whole_seconds(not_after)};
}

std::optional<Certificate> Certificate::read(std::string pem, std::string key_pem) {
  if (pem.empty() || !server_context(pem, key_pem)) return std::nullopt;
  const Owned<X509> leaf = std::move(read_certificates(pem).front());
  return Certificate{std::move(pem), std::move(key_pem), names_of(leaf.get()),
                     time_of(X509_get0_notBefore(leaf.get())),
                     time_of(X509_get0_notAfter(leaf.get()))};
}

bool Certificate::is_for(const std::string& name) const {
  const std::string address = address_bytes(name);
  return std::ranges::any_of(names, [&](const std::string& own) {
    return own == name || (!address.empty() && address == address_bytes(own));
  });
}

}  // namespace nodemark::net
