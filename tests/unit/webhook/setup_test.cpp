#include <gmock/gmock.h>

#include "webhook/key_ring.h"
#include "webhook/registration.h"
#include "webhook/webhook.h"

namespace nodemark::webhook {
namespace {

using testing::HasSubstr;

constexpr Time kStart(20000 * 24h);

std::string served(const KeyRing& ring, bool settled, Time now, const std::string& name = "a") {
  return ring.to_serve(name, settled, now)->pem;
}

TEST(KeyRing, RenewsWithTheOldCertificateTrustedUntilNoOneServesIt) {
  const KeyRing first = KeyRing().renewed("a", {}, false, kStart);
  const std::string old = served(first, false, kStart);
  EXPECT_EQ(first.renewed("a", first.current, true, kStart + 200 * 24h).bundle(), old);

  const Time late = kStart + 300 * 24h;
  const KeyRing second = first.renewed("a", first.current, true, late);
  const std::string fresh = served(second, true, late);
  EXPECT_EQ(second.bundle(), fresh + old);
  EXPECT_EQ(served(second, false, late), old);
  EXPECT_EQ(second.renewed("a", {}, true, late + 1min).bundle(), fresh + old);
  EXPECT_EQ(second.renewed("a", {}, false, late + 1h).bundle(), fresh + old);
  EXPECT_EQ(second.renewed("a", {}, true, late + 1h).bundle(), fresh);
}

TEST(KeyRing, BridgesALostSecretButNotAnExpiredCertificate) {
  const KeyRing first = KeyRing().renewed("a", {}, false, kStart);
  EXPECT_EQ(served(KeyRing().renewed("a", first.current, true, kStart), false, kStart),
            first.bundle());
  EXPECT_FALSE(first.renewed("a", first.current, true, kStart + 400 * 24h).previous);
}

TEST(KeyRing, ReplicasWithDifferentNamesAgreeOnOne) {
  const KeyRing both = KeyRing().renewed("a", {}, false, kStart).renewed("b", {}, false, kStart);
  EXPECT_EQ(both.renewed("a", {}, false, kStart).bundle(), both.bundle());
  EXPECT_EQ(served(both, false, kStart, "b"), served(both, true, kStart, "b"));
}

TEST(KeyRing, RoundTripsThroughASecretAndTakesJunkForNothing) {
  const KeyRing ring = KeyRing().renewed("a", {}, false, kStart);
  json::value data = json::object{{"other", "kept"}, {"previous.crt", "anVuaw=="}};
  EXPECT_EQ(KeyRing::read(data).bundle(), "");
  ring.write(data.as_object());
  EXPECT_EQ(KeyRing::read(data).bundle(), ring.bundle());
  EXPECT_EQ(data.as_object().size(), 3);
}

TEST(Registration, WithAUrlRepairsItsOwnFieldsAndKeepsOthers) {
  const Registration registration{"w", net::Url::parse("https://[::1]:9/base").value()};
  json::value stored = registration.configuration(kHooks[0], nullptr, "pem");
  json::object& entry = stored.at("webhooks").at(0).as_object();
  EXPECT_EQ(entry.at("clientConfig").at("url"), "https://[::1]:9/base/mutate-nodes");
  entry["namespaceSelector"] = json::object();
  const json::value right = stored;
  entry["failurePolicy"] = "Fail";
  EXPECT_EQ(registration.configuration(kHooks[0], stored, "pem"), right);
}

TEST(Registration, WithAServiceWritesOnlyItsOwnBundle) {
  const Registration registration{.name = "w", .service = "s", .service_namespace = "n"};
  EXPECT_EQ(registration.server_name(), "s.n.svc");
  EXPECT_TRUE(registration.configuration(kHooks[0], nullptr, "pem").is_null());
  const json::value stored = parse_json(R"({"webhooks": [
      {"clientConfig": {"service": {"name": "s", "namespace": "other"}}},
      {"clientConfig": {"service": {"name": "s", "namespace": "n"}}}]})")
                                 .value();
  json::value wanted = stored;
  wanted.at("webhooks").at(1).at("clientConfig").as_object()["caBundle"] = "cGVt";
  EXPECT_EQ(registration.configuration(kHooks[0], stored, "pem"), wanted);
}

TEST(Flags, NameTheOneThatIsWrong) {
  const auto error = [](const Flags& flags) {
    const Result<> checked = flags.check();
    return checked ? "" : checked.error().message;
  };
  EXPECT_EQ(error({.url = "https://127.0.0.1:1/"}), "");
  EXPECT_THAT(error({.url = "http://a"}), HasSubstr("only https"));
  EXPECT_THAT(error({.url = "https://a?b"}), HasSubstr("no query"));
  EXPECT_THAT(error({.url = "https://a", .service = "s"}), HasSubstr("not both"));
  EXPECT_THAT(error({.name = "../x"}), HasSubstr("--webhook-name"));
}

}  // namespace
}  // namespace nodemark::webhook
