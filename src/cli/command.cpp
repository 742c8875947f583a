#include "cli/command.h"

#include "base/text.h"
#include "cli/terminal.h"
#include "model/keys.h"

namespace nodemark::cli {

int report_error(std::string_view message, int status) {
  std::string text = "error:";
  for (const std::string_view line : split(message, '\n')) text += cat(" ", printable(line), "\n");
  print(text, stderr);
  return status;
}

void report_warning(std::string_view message) {
  print(cat("warning: ", printable(message), "\n"), stderr);
}

std::string_view without_kind(std::string_view name, std::string_view kind) {
  const std::size_t slash = name.find('/');
  const std::string given = to_lower(name.substr(0, std::min(slash, name.find('.'))));
  const bool has_kind =
      slash != std::string_view::npos && (given == kind || given == cat(kind, "s"));
  return has_kind ? name.substr(slash + 1) : name;
}

Result<Atom> node_name(std::string_view given) {
  const std::string_view name = without_kind(given, "node");
  if (!is_dns_subdomain(name)) return fail(cat(quote(name), " is not a node's name"));
  return Atom(name);
}

}  // namespace nodemark::cli
