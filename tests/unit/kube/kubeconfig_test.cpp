#include "kube/kubeconfig.h"

#include <gmock/gmock.h>

#include "base/text.h"
#include "kube/folder.h"

namespace nodemark::kube {
namespace {

using testing::HasSubstr;

class Kubeconfig : public testing::Test {
 protected:
  Result<Config> load(const ConfigChoice& choice = {}) {
    const auto environment = [this](const std::string& name) {
      return variables.contains(name) ? std::optional(variables.at(name)) : std::nullopt;
    };
    return load_config(choice, environment, folder.path + "/account");
  }

  std::string write(const std::string& name, const std::string& cluster, const std::string& user) {
    return folder.write(name, cat("current-context: x\ncontexts: [{name: x, context: {cluster: c, "
                                  "user: u}}]\nclusters: [{name: c, cluster: {",
                                  cluster, "}}]\nusers: [{name: u, user: {", user, "}}]\n"));
  }

  std::string error(const ConfigChoice& choice = {}) {
    const Result<Config> config = load(choice);
    return config ? "no error" : config.error().message;
  }

  Folder folder;
  std::map<std::string, std::string> variables;
};

TEST_F(Kubeconfig, TakesEachEntryWholeFromTheFirstFileThatHasIt) {
  const std::string first = folder.write("a/config", R"(
users: [{name: u, user: {tokenFile: token}}]
contexts: [{name: other, context: {cluster: c, namespace: ops}}])");
  const std::string second =
      write("b/config", "server: 'https://b/k8s/', certificate-authority: ca",
            "client-certificate: crt, client-key: key");
  variables["KUBECONFIG"] = cat(folder.path, "/missing::", first, ":", second);
  const Config config = load().value();
  EXPECT_EQ(config.server.path, "/k8s");
  EXPECT_EQ(config.ca.file, folder.path + "/b/ca");
  EXPECT_EQ(config.token.file, folder.path + "/a/token");
  EXPECT_TRUE(config.certificate.empty());
  EXPECT_EQ(config.default_namespace, "default");
  EXPECT_EQ(load({.context = "other"})->default_namespace, "ops");
  EXPECT_THAT(error({.context = "y"}), HasSubstr(R"(it has "other", "x")"));
}

TEST_F(Kubeconfig, PrefersTheFlagThenTheVariableThenHomeThenThePod) {
  EXPECT_THAT(error(), HasSubstr("give --kubeconfig"));
  variables = {{"KUBERNETES_SERVICE_HOST", "fd00::1"}, {"KUBERNETES_SERVICE_PORT", "443"}};
  EXPECT_THAT(error(), HasSubstr("automountServiceAccountToken"));
  folder.write("account/token", "t");
  folder.write("account/namespace", "own\n");
  variables["HOME"] = folder.path;
  EXPECT_EQ(load()->server.authority(), "[fd00::1]");
  EXPECT_EQ(load()->default_namespace, "own");
  variables["POD_NAMESPACE"] = "told";
  EXPECT_EQ(load()->default_namespace, "told");
  EXPECT_THAT(error({.context = "x"}), HasSubstr("no kubeconfig"));
  EXPECT_THAT(error({folder.write("empty", "")}), HasSubstr("no current-context"));
  EXPECT_THAT(error({folder.path + "/missing"}), HasSubstr("No such file"));

  write(".kube/config", "server: home", "");
  EXPECT_EQ(load()->server.host, "home");
  variables["KUBECONFIG"] = write("variable", "server: variable", "");
  EXPECT_EQ(load()->server.host, "variable");
  EXPECT_EQ(load({write("flag", "server: flag", "")})->server.host, "flag");
}

TEST_F(Kubeconfig, SendsNoCredentialsInTheClear) {
  EXPECT_TRUE(load({write("c", "server: 'http://a'", "token: t")})->token.empty());
}

TEST_F(Kubeconfig, PrefersItsOwnProxy) {
  variables["HTTPS_PROXY"] = "general:1";
  const auto proxy = [&](const char* cluster) {
    return load({write("c", cluster, "")})->proxy.value_or(net::Url()).host;
  };
  EXPECT_EQ(proxy("server: a"), "general");
  EXPECT_EQ(proxy("server: a, proxy-url: 'socks5://own'"), "own");
}

TEST_F(Kubeconfig, Impersonates) {
  const Config config =
      load({write("c", "server: a", "as: me, as-groups: [a, b], as-user-extra: {x/y: [z]}")})
          .value();
  EXPECT_EQ(config.headers, (net::Headers{{"Impersonate-User", "me"},
                                          {"Impersonate-Group", "a"},
                                          {"Impersonate-Group", "b"},
                                          {"Impersonate-Extra-x%2Fy", "z"}}));
}

TEST_F(Kubeconfig, UsesAPluginOnlyWithoutOtherCredentials) {
  const std::string exec =
      "exec: {apiVersion: client.authentication.k8s.io/v1beta1, command: bin/login}";
  EXPECT_EQ(load({write("c", "server: a", exec)})->plugin.value_or(ExecPlugin()).command,
            folder.path + "/bin/login");
  EXPECT_FALSE(load({write("c", "server: a", "token: t, " + exec)})->plugin);
}

TEST_F(Kubeconfig, NamesTheFileAndTheMistakeButNoSecret) {
  struct Case {
    const char *cluster, *user, *error;
  };
  const Case cases[] = {
      {"", "", "no server"},
      {"server: 'https://a:hunter2@'", "", "no valid host"},
      {"server: a, proxy-url: 'ftp://a:hunter2@p'", "", "proxy-url"},
      {"server: a, insecure-skip-tls-verify: true", "", "replace it with certificate-authority"},
      {"server: a, certificate-authority: f, certificate-authority-data: YQ==", "", "keep one"},
      {"server: a", "client-key-data: 'hunter2!'", "client-key-data is not base64"},
      {"server: a", "client-key: k", "given together"},
      {"server: a", "token: hunter2, username: me", "keep one"},
      {"server: a", "auth-provider: {name: gcp}", "exec plugin"},
      {"server: a", "exec: {command: c, apiVersion: v0}", "not supported"},
      {"server: a", "exec: {command: c, apiVersion: client.authentication.k8s.io/v1}",
       "interactiveMode"},
      {"server: a", "token: \"hunter2", "line "},
  };
  for (const Case& c : cases) {
    const std::string file = write("config", c.cluster, c.user);
    EXPECT_THAT(error({file}),
                AllOf(HasSubstr(file), HasSubstr(c.error), Not(HasSubstr("hunter2"))));
  }
  EXPECT_THAT(error({folder.write("config", "kind: Pod")}), HasSubstr("not a kubeconfig"));
  EXPECT_THAT(error({folder.write("config", "users: [{name: a}, {name: a}]")}), HasSubstr("twice"));
}

}  // namespace
}  // namespace nodemark::kube
