// The nodes as the fleet-wide decisions see them.
#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "plan/report.h"

namespace nodemark {

struct FleetNode {
  const Node* node = nullptr;
  std::shared_ptr<const Report> report;  // Of its last plan. Most nodes share theirs.
  const Grants* grants = nullptr;        // They may be newer than the report.

  const Atom& name() const { return node->name; }
  bool is(Report::Standing standing) const { return report->standing == standing; }
  bool is_under(const NodeBudget& budget) const {
    return binds(budget, *node, report->former_labels);
  }
  // Whether it may run pods that could not be placed on it again.
  bool is_narrowed() const {
    return report->narrowed || (node->unschedulable && !is(Report::Standing::kDeparted));
  }
  // Whether it has consent to the request, and only waits to be written.
  bool has_consent(const DisruptionRequest& request) const;
};
using Fleet = std::span<const FleetNode>;

// A request that has no consent yet.
struct Waiter {
  const FleetNode* at = nullptr;
  const DisruptionRequest* request = nullptr;
};

// A count of nodes, with the first few by name.
struct NodeSample {
  std::size_t count = 0;
  std::vector<Atom> first;
  std::string message;  // What was said of the very first.

  void add(const Atom& node, std::string_view said = {});
  // "3 nodes (a, b, c)".
  std::string describe() const;
};

}  // namespace nodemark
