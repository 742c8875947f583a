#include "net/url.h"

#include <map>

#include "net/loopback.h"

namespace nodemark::net {
namespace {

TEST(Url, SplitsIntoParts) {
  const Url url = Url::parse("HTTPS://me:p%40ss@[::1]:6443/k8s/a%20b?x=%2F").value();
  EXPECT_EQ(url.scheme, "https");
  EXPECT_EQ(url.user, "me");
  EXPECT_EQ(url.password, "p@ss");
  EXPECT_EQ(url.host, "::1");
  EXPECT_EQ(url.authority(), "[::1]:6443");
  EXPECT_EQ(url.target(), "/k8s/a%20b?x=%2F");
}

TEST(Url, LeavesOutTheSchemesOwnPort) {
  const Url url = Url::parse("https://example.com").value();
  EXPECT_EQ(url.authority(), "example.com");
  EXPECT_EQ(url.host_and_port(), "example.com:443");
  EXPECT_EQ(url.target(), "/");
}

TEST(Url, RefusesWithoutQuoting) {
  for (const char* text : {"secret", "ftp://secret@h", "https://secret@", "https://secret@h:70000",
                           "https://secret@h:0", "https://a%0d%0asecret", "https://h/ secret"}) {
    const Result<Url> url = Url::parse(text);
    ASSERT_FALSE(url) << text;
    EXPECT_THAT(url.error().message, testing::Not(testing::HasSubstr("secret")));
  }
}

TEST(Url, EncodesAllButUnreservedCharacters) {
  EXPECT_EQ(percent_encode("aZ9-_.~ /=&\xff"), "aZ9-_.~%20%2F%3D%26%FF");
}

std::string proxy_for(const char* server, const std::map<std::string, std::string>& variables) {
  const auto proxy = proxy_from_environment(Url::parse(server).value(), [&](const auto& name) {
    return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
  });
  if (!proxy) return proxy.error().message;
  const Url url = proxy->value_or(Url());
  return url.host.empty() ? "direct" : cat(url.scheme, "://", url.host_and_port());
}

TEST(ProxyFromEnvironment, GoesByTheServersScheme) {
  EXPECT_EQ(proxy_for("https://a", {{"HTTPS_PROXY", "p:1"}, {"https_proxy", "q:1"}}), "http://p:1");
  EXPECT_EQ(proxy_for("https://a", {{"https_proxy", "socks5://q"}}), "socks5://q:1080");
  EXPECT_EQ(proxy_for("https://a", {{"HTTP_PROXY", "p:1"}}), "direct");
  EXPECT_EQ(proxy_for("http://a", {{"HTTP_PROXY", "p:1"}}), "http://p:1");
  EXPECT_THAT(proxy_for("https://a", {{"HTTPS_PROXY", "ftp://p"}}),
              testing::StartsWith("HTTPS_PROXY: "));
}

TEST(ProxyFromEnvironment, ReadsNoProxyAsGoDoes) {
  struct Case {
    const char *server, *no_proxy;
    bool direct;
  };
  const Case cases[] = {
      {"https://localhost", "", true},
      {"https://127.9.9.9", "", true},
      {"https://[::1]", "", true},
      {"https://a.com", ",", false},
      {"https://a.com", "*", true},
      {"https://A.com", "b.com, a.COM", true},
      {"https://x.a.com", "a.com", true},
      {"https://xa.com", "a.com", false},
      {"https://a.com", ".a.com", false},
      {"https://x.a.com", "*.a.com", true},
      {"https://a.com", "a.com:443", true},
      {"https://a.com:6443", "a.com:443", false},
      {"https://10.96.0.1", "10.96.0.0/12", true},
      {"https://10.112.0.1", "10.96.0.0/12", false},
      {"https://10.96.0.1", "10.96.0.0/33", false},
      {"https://10.96.0.1", "0.1", false},
      {"https://10.96.0.1", "10.96.0.1:443", true},
      {"https://[fd00::1]", "fd00::/8", true},
      {"https://[fd00::1]", "fd00:0::1", true},
      {"https://[fd00::1]", "[fd00::1]:443", true},
      {"https://[fd00::1]", "0.0.0.0/0", false},
  };
  for (const Case& c : cases) {
    EXPECT_EQ(proxy_for(c.server, {{"HTTPS_PROXY", "p:1"}, {"no_proxy", c.no_proxy}}),
              c.direct ? "direct" : "http://p:1")
        << c.server << " with " << c.no_proxy;
  }
}

}  // namespace
}  // namespace nodemark::net
