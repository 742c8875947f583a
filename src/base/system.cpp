#include "base/system.h"

#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "base/text.h"

namespace nodemark {

std::optional<std::string> environment_variable(const std::string& name) {
  const char* value = std::getenv(name.c_str());
  if (value == nullptr || *value == '\0') return std::nullopt;
  return value;
}

Result<std::string> read_file(const std::string& path) {
  constexpr std::size_t kLargest = std::size_t{16} << 20U;
  const auto unreadable = [&](std::string_view cause) {
    return fail(cat("cannot read ", printable(path), ": ", cause));
  };
  const std::unique_ptr<FILE, int (*)(FILE*)> file(std::fopen(path.c_str(), "rbe"), std::fclose);
  if (!file) return unreadable(std::strerror(errno));
  std::string content;
  std::array<char, 4096> block{};
  while (const std::size_t size = std::fread(block.data(), 1, block.size(), file.get())) {
    content.append(block.data(), size);
    if (content.size() > kLargest) return unreadable("it is larger than 16 MiB");
  }
  if (std::ferror(file.get()) != 0) return unreadable(std::strerror(errno));
  return content;
}

}  // namespace nodemark
