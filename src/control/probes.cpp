#include "control/probes.h"

#include <algorithm>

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

net::Response answer(const Probes& probes, std::string_view nth_path, const net::Request& request) {
  const std::string_view path = split(request.target, '?').front();
  if (!nth_path.empty() && path == nth_path) {
    return {200, {{"Content-Type", "application/json"}}, R"({"health":"OK"})"};
  }
  if (path == "/healthz") return net::text_response(200, "ok");
  if (path == "/readyz") {
    std::vector<std::string> troubles;
    for (const auto& check : probes.checks) {
      std::ranges::transform(check(), std::back_inserter(troubles), printable);
    }
    return troubles.empty() ? net::text_response(200, "ok")
                            : net::text_response(503, join(troubles, "\n"));
  }
  if (path != "/metrics") return net::text_response(404, "try /metrics, /healthz or /readyz");
  build_info.set(1, {{"version", version()}});
  for (const auto& collect : probes.collectors) collect();
  return {200, {{"Content-Type", "text/plain; version=0.0.4; charset=utf-8"}}, metrics::render()};
}

}  // namespace

Result<std::vector<net::Server>> Probes::serve(std::string_view address,
                                               const NthPorts& nth) const {
  const auto listen = [&](std::string_view where, bool as_nth) {
    return net::Server::listen(
        where, std::bind_front(answer, std::cref(*this), as_nth ? nth.probes_path : ""));
  };
  std::vector<net::Server> servers;
  bool shared = false;
  for (const std::int64_t port : nth.ports) {
    const std::string anywhere = cat(":", port);
    if (port != 0 && address.ends_with(anywhere)) {
      shared = true;
      continue;
    }
    const Result<net::Server> server = listen(anywhere, true);
    if (!server) return fail(cat("port ", port, ": ", server.error().message));
    log::info("listening on the termination handler's port", {{"port", server->port()}});
    servers.push_back(*server);
  }
  if (address.empty()) return servers;
  const Result<net::Server> server = listen(address, shared);
  if (!server) return fail(cat("--listen: ", server.error().message));
  log::info("listening", {{"address", address}, {"port", server->port()}});
  servers.push_back(*server);
  return servers;
}

void record_silence(std::string_view resource, Duration silence) {
  silence_seconds.set(to_seconds(silence), {{"resource", resource}});
}

}  // namespace nodemark
