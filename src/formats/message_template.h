// The body of the outgoing webhook: the part of Go's text/template that is text and {{ .Field }}.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/result.h"

namespace nodemark {

class MessageTemplate {
 public:
  using Fields = std::map<std::string, std::string, std::less<>>;

  // The error quotes any other construct, and any field that nodemark cannot fill.
  static Result<MessageTemplate> parse(std::string_view text);
  // The message that aws-node-termination-handler sends by default.
  static MessageTemplate standard();

  // A field that `fields` lacks is empty.
  std::string render(const Fields& fields,
                     const std::function<std::string(std::string_view)>& escape) const;

 private:
  struct Part {
    std::string text, field;  // The last part has no field.
  };
  std::vector<Part> parts_;
};

}  // namespace nodemark
