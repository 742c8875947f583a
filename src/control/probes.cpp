#include "control/probes.h"

#include "base/log.h"
#include "base/metrics.h"
#include "base/text.h"
#include "base/version.h"

namespace nodemark {
namespace {

metrics::Gauge build_info("nodemark_build_info", "Always 1; the label gives the version.");
metrics::Gauge silence_seconds("nodemark_watch_silence_seconds",
                               "Time since a watch last heard from the API server. Under 90 when "
                               "all is well.");

net::Response text(int status, std::string body, const char* type = "text/plain; charset=utf-8") {
  return {status, {{"Content-Type", type}}, std::move(body)};
}

}  // namespace

net::Response Probes::answer(const net::Request& request) const {
  const std::string_view path = split(request.target, '?').front();
  if (path == "/healthz") return text(200, "ok\n");
  if (path == "/readyz") {
    std::string troubles;
    for (const auto& check : checks) {
      for (const std::string& trouble : check()) troubles += cat(printable(trouble), "\n");
    }
    return troubles.empty() ? text(200, "ok\n") : text(503, troubles);
  }
  if (path != "/metrics") return text(404, "try /metrics, /healthz or /readyz\n");
  build_info.set(1, {{"version", version()}});
  for (const auto& collect : collectors) collect();
  return text(200, metrics::render(), "text/plain; version=0.0.4; charset=utf-8");
}

Result<net::Server> Probes::serve(std::string_view address) const {
  Result<net::Server> server = net::Server::listen(address, std::bind_front(&Probes::answer, this));
  if (server) log::info("listening", {{"address", address}, {"port", server->port()}});
  return server;
}

void record_silence(std::string_view resource, Duration silence) {
  silence_seconds.set(to_seconds(silence), {{"resource", resource}});
}

}  // namespace nodemark
