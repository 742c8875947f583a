// Answers the API server's AdmissionReviews from memory, and keeps no state: a review also comes
// for a dry run, and each time that a kubelet restarts.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/json.h"
#include "net/http.h"
#include "webhook/birth.h"

namespace nodemark::webhook {

inline constexpr std::string_view kMutatePath = "/mutate-nodes";
inline constexpr std::string_view kValidatePath = "/validate-rules";

struct Verdict {
  std::vector<std::string> problems;  // Any one refuses the object.
  std::vector<std::string> warnings;
};

// A kind of rule, and how to judge one.
struct RuleCheck {
  std::string group, version, plural;
  std::function<Verdict(JsonView object)> check;
};

struct Admission {
  std::function<Knowledge(const Atom& node)> knowledge;
  std::vector<RuleCheck> checks;

  // Never refuses a node. What is no AdmissionReview gets an HTTP error, which the API server
  // takes for no answer.
  net::Response operator()(const net::Request& request) const;
};

}  // namespace nodemark::webhook
