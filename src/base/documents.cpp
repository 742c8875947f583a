#include "base/documents.h"

#include <yaml.h>

#include <algorithm>
#include <boost/json/basic_parser_impl.hpp>
#include <cerrno>
#include <cstring>
#include <memory>

#include "base/document_builder.h"
#include "base/text.h"
#include "base/yaml.h"

namespace nodemark {
namespace {

constexpr std::size_t kBlockBytes = 65536;
constexpr std::string_view kSpace = " \t\r\n";

// The stream, a block at a time.
class Input {
 public:
  Input(std::istream& stream, std::uint64_t most_bytes, DocumentBuilder& builder)
      : stream_(stream), most_bytes_(most_bytes), builder_(builder) {}

  // At least `least` of the bytes not yet taken, unless the stream ends or fails first.
  std::string_view peek(std::size_t least = 1) {
    if (block_.size() - taken_ < least && stream_.good()) refill();
    return builder_.flaw() ? std::string_view() : std::string_view(block_).substr(taken_);
  }

  void take(std::size_t bytes) {
    line_ += std::ranges::count(std::string_view(block_).substr(taken_, bytes), '\n');
    taken_ += bytes;
  }

  // Of the first byte not yet taken.
  std::size_t line() const { return line_; }

 private:
  void refill() {
    block_.erase(0, std::exchange(taken_, 0));
    const std::size_t kept = block_.size();
    block_.resize(kept + kBlockBytes);
    const auto size = static_cast<std::size_t>(stream_.read(&block_[kept], kBlockBytes).gcount());
    block_.resize(kept + size);
    if (stream_.bad()) builder_.stop(cat("cannot read: ", std::strerror(errno)));
    total_ += size;
    if (total_ > most_bytes_) {
      builder_.stop(cat("the file is larger than ", most_bytes_ >> 20U, " MiB"));
    }
    builder_.consumed(size);
  }

  std::istream& stream_;
  std::uint64_t most_bytes_, total_ = 0;
  DocumentBuilder& builder_;
  std::string block_;
  std::size_t taken_ = 0, line_ = 1;
};

struct JsonHandler {
  using Text = json::string_view;
  using Code = json::error_code;
  static constexpr std::size_t max_object_size = -1, max_array_size = -1, max_key_size = -1,
                               max_string_size = -1;

  explicit JsonHandler(DocumentBuilder& to) : builder(to) {}

  static bool on_document_begin(Code&) { return true; }
  static bool on_document_end(Code&) { return true; }
  static bool on_number_part(Text, Code&) { return true; }
  static bool on_comment_part(Text, Code&) { return true; }
  static bool on_comment(Text, Code&) { return true; }
  bool on_object_begin(Code& code) { return went(builder.open(json::kind::object), code); }
  bool on_array_begin(Code& code) { return went(builder.open(json::kind::array), code); }
  bool on_object_end(std::size_t, Code& code) { return went(builder.close(), code); }
  bool on_array_end(std::size_t, Code& code) { return went(builder.close(), code); }
  bool on_int64(std::int64_t number, Text, Code& code) { return add(number, code); }
  bool on_uint64(std::uint64_t number, Text, Code& code) { return add(number, code); }
  bool on_double(double number, Text, Code& code) { return add(number, code); }
  bool on_bool(bool truth, Code& code) { return add(truth, code); }
  bool on_null(Code& code) { return add(nullptr, code); }
  bool on_string_part(Text part, std::size_t size, Code&) { return gather(part, size); }
  bool on_key_part(Text part, std::size_t size, Code&) { return gather(part, size); }
  bool on_string(Text last, std::size_t size, Code& code) {
    return gather(last, size) && add(Text(text), code);
  }
  bool on_key(Text last, std::size_t size, Code&) {
    return gather(last, size) && builder.key(text);
  }

  bool gather(Text part, std::size_t size_so_far) {
    text.resize(size_so_far - part.size());
    text.append(part);
    return true;
  }
  bool add(json::value value, Code& code) { return went(builder.scalar(std::move(value)), code); }
  static bool went(bool well, Code& code) {
    if (!well) code = json::error::exception;
    return well;
  }

  DocumentBuilder& builder;
  std::string text;
};

// Moves on to the next JSON object, if that is what comes next. libyaml would read most JSON too,
// but several times slower, and neither surrogate pairs nor one object after another.
bool find_json(Input& input) {
  constexpr std::size_t kLookAhead = 4096;
  const std::string_view ahead = input.peek(kLookAhead);
  const std::size_t brace = ahead.find_first_not_of(kSpace);
  if (brace == std::string_view::npos || ahead[brace] != '{') return false;
  if (!trim(ahead.substr(brace + 1, kLookAhead)).starts_with('"')) return false;
  input.take(brace);
  return true;
}

// The parser keeps no position, so it is fed a line at a time.
void read_json(Input& input, DocumentBuilder& builder) {
  json::parse_options options;
  options.max_depth = kDeepestNesting + 1;
  json::basic_parser<JsonHandler> parser(options, builder);
  json::error_code error;
  while (!parser.done() && !error) {
    const std::string_view ahead = input.peek();
    const std::size_t size = std::min(ahead.find('\n'), ahead.size() - 1) + 1;
    builder.at_line(input.line());
    input.take(parser.write_some(!ahead.empty(), ahead.data(), ahead.empty() ? 0 : size, error));
  }
  if (error) builder.stop(cat("not valid JSON: ", error.message()));
}

std::string_view text_of(const yaml_char_t* text) {
  return text != nullptr ? reinterpret_cast<const char*>(text) : "";
}

bool add_scalar(const yaml_event_t& event, DocumentBuilder& builder) {
  const auto& scalar = event.data.scalar;
  const std::string_view text(reinterpret_cast<const char*>(scalar.value), scalar.length);
  const std::string_view tag = text_of(scalar.tag);
  const bool plain = tag.empty() && scalar.style == YAML_PLAIN_SCALAR_STYLE;
  if (builder.wants_key()) return builder.key(text, plain);
  const bool typed = plain || tag == YAML_INT_TAG || tag == YAML_FLOAT_TAG ||
                     tag == YAML_BOOL_TAG || tag == YAML_NULL_TAG;
  if (tag == "tag:yaml.org,2002:binary") return builder.stop("!!binary is not supported");
  return builder.scalar(typed ? type_plain_scalar(text) : json::value(text),
                        text_of(scalar.anchor));
}

// False at the end.
bool add_event(const yaml_event_t& event, DocumentBuilder& builder) {
  switch (event.type) {
    case YAML_SCALAR_EVENT:
      return add_scalar(event, builder);
    case YAML_ALIAS_EVENT:
      return builder.alias(text_of(event.data.alias.anchor));
    case YAML_MAPPING_START_EVENT:
      return builder.open(json::kind::object, text_of(event.data.mapping_start.anchor));
    case YAML_SEQUENCE_START_EVENT:
      return builder.open(json::kind::array, text_of(event.data.sequence_start.anchor));
    case YAML_MAPPING_END_EVENT:
    case YAML_SEQUENCE_END_EVENT:
      return builder.close();
    default:
      return event.type != YAML_STREAM_END_EVENT;
  }
}

int feed_yaml(void* from, unsigned char* buffer, std::size_t room, std::size_t* size) {
  Input& input = *static_cast<Input*>(from);
  *size = input.peek().copy(reinterpret_cast<char*>(buffer), room);
  input.take(*size);
  return 1;
}

// The usual causes of libyaml's two most puzzling messages.
std::string_view hint_for(const yaml_parser_t& parser) {
  const std::string_view problem = parser.problem != nullptr ? parser.problem : "";
  if (problem.starts_with("mapping values are not allowed")) {
    return "; check the indentation, that a plain space follows each key's colon, and that a "
           "value with \": \" in it has quotes";
  }
  if (!problem.starts_with("found character that cannot start")) return "";
  if (*parser.buffer.pointer == '\t') return "; indent with spaces, not tabs";
  return "; remove any Markdown fence, and put quotes around a value that starts with ` @ or %";
}

void report_yaml_error(const yaml_parser_t& parser, std::size_t first_line,
                       DocumentBuilder& builder) {
  std::string what = cat("not valid YAML: ", parser.problem != nullptr ? parser.problem : "");
  std::size_t line = parser.problem_mark.line;
  if (parser.error == YAML_READER_ERROR) {
    // Bytes are decoded ahead of the scanner, whose position therefore lags.
    line = parser.mark.line + std::count(parser.buffer.pointer, parser.buffer.last, '\n');
    what += "; save the file as UTF-8 text";
  } else if (parser.context != nullptr && parser.context_mark.line != line) {
    what += cat(" ", parser.context, " from line ", first_line + parser.context_mark.line);
  }
  builder.at_line(first_line + line);
  builder.stop(cat(what, hint_for(parser)));
}

void read_yaml(Input& input, DocumentBuilder& builder) {
  const std::size_t first_line = input.line();
  yaml_parser_t parser;
  if (yaml_parser_initialize(&parser) == 0) throw std::bad_alloc();
  const std::unique_ptr<yaml_parser_t, void (*)(yaml_parser_t*)> owner(&parser, yaml_parser_delete);
  yaml_parser_set_input(&parser, feed_yaml, &input);
  for (bool more = true; more;) {
    yaml_event_t event;
    if (yaml_parser_parse(&parser, &event) == 0) {
      return report_yaml_error(parser, first_line, builder);
    }
    builder.at_line(first_line + event.start_mark.line);
    more = !builder.flaw() && add_event(event, builder);
    yaml_event_delete(&event);
  }
}

}  // namespace

tl::expected<void, Flaw> read_documents(std::istream& stream, const StreamOptions& options,
                                        const DocumentSink& sink) {
  DocumentBuilder builder(options.split_lists, sink);
  Input input(stream, options.most_bytes, builder);
  if (input.peek().starts_with("\xEF\xBB\xBF")) input.take(3);
  while (find_json(input)) read_json(input, builder);
  read_yaml(input, builder);
  const std::optional<Flaw>& flaw = builder.flaw();
  if (flaw) return tl::unexpected(*flaw);
  return {};
}

}  // namespace nodemark
