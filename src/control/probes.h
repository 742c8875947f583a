// /healthz, /readyz and /metrics.
#pragma once

#include <functional>
#include <set>
#include <string>
#include <vector>

#include "base/clock.h"
#include "net/server.h"

namespace nodemark {

// Where aws-node-termination-handler's users expect their probes and metrics.
struct NthPorts {
  std::set<std::int64_t> ports;
  std::string probes_path;
};

struct Probes {
  // Each says what keeps the process from doing its job. It is ready when all say nothing.
  std::vector<std::function<std::vector<std::string>()>> checks;
  // Each brings some gauges up to date before a scrape.
  std::vector<std::function<void()>> collectors;

  // On `address` unless it is empty, and on NTH's ports, one of which may be the same. This must
  // outlive the servers.
  Result<std::vector<net::Server>> serve(std::string_view address, const NthPorts& nth) const;
};

void record_silence(std::string_view resource, Duration silence);

}  // namespace nodemark
