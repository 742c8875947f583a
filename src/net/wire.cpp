#include "net/wire.h"

#include <algorithm>
#include <boost/beast/http/basic_parser.hpp>
#include <boost/beast/http/status.hpp>
#include <cstring>

#include "base/text.h"
#include "net/socket.h"

namespace nodemark::net {
namespace http = boost::beast::http;
using boost::beast::error_code;
using boost::beast::string_view;

// What the two directions of Beast's parser have in common.
class MessageReader::Parser {
 public:
  virtual ~Parser() = default;
  // Takes the head or one piece of the body, and returns how many bytes that was.
  virtual std::size_t feed(std::string_view bytes, error_code& error) = 0;
  virtual void feed_end(error_code& error) = 0;

  Head head;
  std::string_view piece;
  bool has_head = false, finished = false, reusable = false;
};

namespace {

// A whole TLS record, and the limit of a message's head.
constexpr std::size_t kBufferSize = std::size_t{16} << 10U;
constexpr std::size_t kUsualHeaders = 8, kUsualHeadSize = 512;

template <bool kRequest>
class BeastParser final : public MessageReader::Parser, private http::basic_parser<kRequest> {
 public:
  explicit BeastParser(bool without_body) {
    this->header_limit(kBufferSize);
    this->body_limit(UINT64_MAX);
    this->skip(without_body);
    head.headers.reserve(kUsualHeaders);
  }

  std::size_t feed(std::string_view bytes, error_code& error) override {
    const std::size_t used =
        this->put(boost::asio::const_buffer(bytes.data(), bytes.size()), error);
    note_end(error);
    return used;
  }

  void feed_end(error_code& error) override {
    error = http::error::partial_message;
    if (has_head) this->put_eof(error);
    note_end(error);
  }

 private:
  void note_end(const error_code& error) {
    finished = !error && this->is_done();
    reusable = finished && this->keep_alive();
  }

  void on_request_impl(http::verb, string_view method, string_view target, int,
                       error_code&) override {
    head.method = method;
    head.target = target;
  }
  void on_response_impl(int status, string_view, int, error_code&) override {
    head.status = status;
  }
  void on_field_impl(http::field, string_view name, string_view value, error_code& error) override {
    if (has_head) return;  // A trailer.
    head_size_ += name.size() + value.size() + 4;
    if (head_size_ > kBufferSize) error = http::error::header_limit;
    head.headers.emplace_back(name, value);
  }
  void on_header_impl(error_code&) override {
    has_head = true;
    if (const auto length = this->content_length()) head.content_length = *length;
  }
  std::size_t on_body_impl(string_view body, error_code&) override {
    piece = body;
    return body.size();
  }
  std::size_t on_chunk_body_impl(std::uint64_t, string_view body, error_code& error) override {
    return on_body_impl(body, error);
  }
  void on_body_init_impl(const boost::optional<std::uint64_t>&, error_code&) override {}
  void on_chunk_header_impl(std::uint64_t, string_view, error_code&) override {}
  void on_finish_impl(error_code&) override {}

  std::size_t head_size_ = 0;
};

bool is_word(std::string_view text) {
  return !text.empty() && std::ranges::all_of(text, [](char c) { return c > ' ' && c < '\x7f'; });
}

Result<> append_header(std::string& out, std::string_view name, std::string_view value) {
  const auto is_control = [](unsigned char c) { return (c < ' ' && c != '\t') || c == '\x7f'; };
  if (!is_word(name) || name.find(':') != std::string_view::npos) {
    return fail(cat(quote(name), " is not a header name"));
  }
  if (std::ranges::any_of(value, is_control)) {  // The value may be a secret.
    return fail(cat("the ", name, " header would hold a line break or other control character"));
  }
  out.append(name).append(": ").append(value).append("\r\n");
  return {};
}

Result<std::string> finish_message(std::string out, const Headers& headers, std::string_view body) {
  for (const auto& [name, value] : headers) {
    if (const Result<> added = append_header(out, name, value); !added) return pass_on(added);
  }
  out.append("\r\n").append(body);
  return out;
}

}  // namespace

Result<std::string> serialize(const Request& request, std::string_view target_prefix,
                              const Headers& defaults) {
  if (!is_word(request.method) || !is_word(request.target)) {
    return fail("the request's path is empty, or holds a space or a character that is not encoded");
  }
  std::string out;
  out.reserve(kUsualHeadSize + request.body.size());
  out.append(request.method)
      .append(" ")
      .append(target_prefix)
      .append(request.target)
      .append(" HTTP/1.1\r\n");
  for (const auto& [name, value] : defaults) {
    if (!find_header(request.headers, name).empty()) continue;
    if (const Result<> added = append_header(out, name, value); !added) return pass_on(added);
  }
  if (!request.body.empty() || request.method.starts_with('P')) {  // POST, PUT and PATCH.
    out += cat("Content-Length: ", request.body.size(), "\r\n");
  }
  return finish_message(std::move(out), request.headers, request.body);
}

Result<std::string> serialize(const Response& response, bool keep_alive, bool with_body) {
  const std::string_view reason = http::obsolete_reason(http::int_to_status(response.status));
  return finish_message(
      cat("HTTP/1.1 ", response.status, " ", reason, "\r\nContent-Length: ", response.body.size(),
          keep_alive ? "\r\n" : "\r\nConnection: close\r\n"),
      response.headers, with_body ? response.body : std::string_view());
}

MessageReader::MessageReader(Socket& socket, Kind kind)
    : socket_(socket), kind_(kind), buffer_(std::make_unique_for_overwrite<char[]>(kBufferSize)) {}

MessageReader::~MessageReader() = default;

bool MessageReader::keep_alive() const { return parser_ && parser_->reusable; }

Task<Result<std::size_t>> MessageReader::fill() {
  const std::size_t kept = unread_.size();
  if (kept == kBufferSize) co_return fail("the HTTP headers are larger than 16 KiB");
  if (kept > 0) std::memmove(buffer_.get(), unread_.data(), kept);
  const std::span<char> room(buffer_.get() + kept, kBufferSize - kept);
  Result<std::size_t> size = co_await socket_.read(room);
  unread_ = {buffer_.get(), kept + size.value_or(0)};
  heard_anything_ = heard_anything_ || !unread_.empty();
  co_return size;
}

Task<bool> MessageReader::more() {
  if (unread_.empty()) co_await fill();
  co_return !unread_.empty();
}

// One step of the parser, reading first if it has to.
Task<Result<>> MessageReader::advance() {
  error_code error = http::error::need_more;
  if (!unread_.empty()) unread_.remove_prefix(parser_->feed(unread_, error));
  if (error == http::error::need_more) {
    const Result<std::size_t> size = co_await fill();
    if (!size) co_return pass_on(size);
    if (*size > 0) co_return Result<>();
    parser_->feed_end(error);
    if (error) co_return fail("the connection was closed early");
  }
  if (error) co_return fail(cat("not valid HTTP: ", error.message()));
  co_return Result<>();
}

Task<Result<Head>> MessageReader::read_head() {
  do {
    if (kind_ == Kind::kRequest) {
      parser_ = std::make_unique<BeastParser<true>>(false);
    } else {
      parser_ = std::make_unique<BeastParser<false>>(kind_ == Kind::kResponseWithoutBody);
    }
    while (!parser_->has_head) {
      const Result<> step = co_await advance();
      if (!step) co_return pass_on(step);
    }
  } while (parser_->head.status / 100 == 1);
  co_return std::move(parser_->head);
}

Task<Result<std::string_view>> MessageReader::read_body() {
  parser_->piece = {};
  while (parser_->piece.empty() && !parser_->finished) {
    const Result<> step = co_await advance();
    if (!step) co_return pass_on(step);
  }
  co_return parser_->piece;
}

}  // namespace nodemark::net
