// /healthz, /readyz and /metrics.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "net/server.h"

namespace nodemark {

struct Probes {
  // Each says what keeps the process from doing its job. It is ready when all say nothing.
  std::vector<std::function<std::vector<std::string>()>> checks;
  // Each brings some gauges up to date before a scrape.
  std::vector<std::function<void()>> collectors;

  net::Response answer(const net::Request& request) const;
  // It must outlive the server.
  Result<net::Server> serve(std::string_view address) const;
};

void record_silence(std::string_view resource, Duration silence);

}  // namespace nodemark
