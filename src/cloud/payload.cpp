#include "cloud/payload.h"

#include <openssl/sha.h>

#include <algorithm>
#include <ctime>

#include "base/encoding.h"
#include "base/text.h"

namespace nodemark::cloud {

std::optional<Time> parse_provider_time(std::string_view text) {
  if (const std::optional<Time> time = parse_time(text)) return time;
  const std::string dated(trim(text.substr(text.find(',') + 1)));
  std::tm fields{};
  const char* end = strptime(dated.c_str(), "%d %b %Y %H:%M:%S GMT", &fields);
  if (end == nullptr || *end != '\0') return std::nullopt;
  return Time(std::chrono::seconds(timegm(&fields)));
}

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256(reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
         reinterpret_cast<unsigned char*>(digest.data()));
  return digest;
}

std::string plain_id(std::string_view id) {
  const bool plain =
      id.size() <= 128 && !id.starts_with('-') &&
      std::ranges::all_of(id, [](unsigned char c) { return c == '-' || std::isalnum(c) != 0; });
  return plain ? std::string(id) : hex_encode(sha256(id));
}

Notice make_notice(std::string_view provider, NoticeKind kind, std::string_view id,
                   std::string_view description, Time now) {
  return {.receiver = Receiver::kAgent,
          .id = plain_id(id),
          .kind = kind,
          .provider = std::string(provider),
          .description = printable(join(words(truncate(description, 200)), " ")),
          .issued = now,
          .from = now};
}

}  // namespace nodemark::cloud
