#include "kube/kubeconfig.h"

#include <filesystem>
#include <map>

#include "base/encoding.h"
#include "base/text.h"
#include "base/yaml.h"

namespace nodemark::kube {
namespace fs = std::filesystem;
namespace {

// A name or a password made of digits reaches us as a number.
std::string scalar(JsonView view) {
  if (!view || view.value()->is_structured()) return {};
  return view.value()->is_string() ? view.string() : json::serialize(*view.value());
}

// A cluster, user or context.
struct Entry {
  json::value fields;
  std::string file;
  std::string label;  // Such as `user "admin" in FILE`.

  JsonView operator[](std::string_view key) const { return JsonView(fields)[key]; }
  tl::unexpected<Error> refuse(std::string_view why) const { return fail(cat(label, ": ", why)); }

  std::string beside_file(const std::string& path) const {
    std::error_code ignored;
    return path.empty() ? path : (fs::absolute(file, ignored).parent_path() / path).string();
  }
};

struct Merged {
  std::vector<std::string> files;
  std::string current_context;
  std::map<std::string, std::map<std::string, Entry>> entries;  // By kind, then by name.
};

Result<> merge_file(Merged& merged, const std::string& file) {
  const Result<std::string> text = read_file(file);
  if (!text) return fail(cat("kubeconfig: ", text.error().message));
  const std::string shown = printable(file);
  const Result<json::value> parsed = parse_yaml(*text);
  if (!parsed) return fail(cat("kubeconfig ", shown, ": ", parsed.error().message));
  const JsonView root = *parsed;
  if (root && (!parsed->is_object() || (root["kind"] && root["kind"].text() != "Config"))) {
    return fail(cat(shown, " is not a kubeconfig: it must have clusters, users and contexts"));
  }
  merged.files.push_back(shown);
  if (merged.current_context.empty()) merged.current_context = scalar(root["current-context"]);
  for (const std::string kind : {"cluster", "user", "context"}) {
    const JsonView list = root[kind + "s"];
    if (list && !list.value()->is_array()) {
      return fail(cat("kubeconfig ", shown, ": ", kind, "s must be a list"));
    }
    std::map<std::string, Entry> own;
    for (const JsonView item : list.items()) {
      const std::string name = scalar(item["name"]);
      const Entry entry{item[kind] ? *item[kind].value() : json::value(), file,
                        cat(kind, " ", quote(name), " in ", shown)};
      if (!own.emplace(name, entry).second) return entry.refuse("it is defined twice");
    }
    merged.entries[kind].merge(own);
  }
  return {};
}

std::vector<std::string> files_to_read(const ConfigChoice& choice, const Environment& environment) {
  if (!choice.kubeconfig.empty()) return {choice.kubeconfig};
  std::vector<std::string> files;
  if (const auto list = environment("KUBECONFIG")) {
    for (const std::string_view file : split(*list, ':')) files.emplace_back(file);
  } else if (const auto home = environment("HOME")) {
    files.push_back(*home + "/.kube/config");
  }
  std::erase_if(files, [](const std::string& file) {
    std::error_code ignored;
    return fs::status(file, ignored).type() == fs::file_type::not_found;
  });
  return files;
}

Result<Entry> find(Merged& merged, const std::string& kind, const std::string& name) {
  const auto& entries = merged.entries[kind];
  if (const auto found = entries.find(name); found != entries.end()) return found->second;
  std::vector<std::string> names;
  names.reserve(entries.size());
  for (const auto& [known, entry] : entries) names.push_back(quote(known));
  return fail(cat("there is no ", kind, " ", quote(name), " in ", join(merged.files, ", "),
                  names.empty() ? "" : "; it has ", some_of(names)));
}

Result<> read_material(const Entry& entry, const std::string& field, Material& material) {
  const std::optional<std::string> data = base64_decode(entry[field + "-data"].text());
  if (!data) return entry.refuse(cat(field, "-data is not base64"));
  material = {*data, entry.beside_file(entry[field].string())};
  if (!material.data.empty() && !material.file.empty()) {
    return entry.refuse(cat("it has both ", field, " and ", field, "-data; keep one"));
  }
  return {};
}

Result<> read_cluster(const Entry& cluster, Config& config) {
  if (cluster["insecure-skip-tls-verify"].is_true()) {
    return cluster.refuse(
        "nodemark always verifies the server, so insecure-skip-tls-verify is refused; replace it "
        "with certificate-authority, and add tls-server-name if the certificate has another name");
  }
  std::string server = cluster["server"].string();
  if (server.empty()) return cluster.refuse("it has no server");
  if (server.find("://") == std::string::npos) server.insert(0, "https://");
  const Result<net::Url> url = net::Url::parse(server);
  if (!url) return cluster.refuse(cat("server: ", url.error().message));
  config.server = *url;
  config.server_name = cluster["tls-server-name"].string();
  if (!cluster["proxy-url"].text().empty()) {
    const Result<net::Url> proxy = net::Url::parse(cluster["proxy-url"].text());
    if (!proxy) return cluster.refuse(cat("proxy-url: ", proxy.error().message));
    config.proxy = *proxy;
  }
  return read_material(cluster, "certificate-authority", config.ca);
}

// What a plugin is told under provideClusterInfo.
json::object describe_cluster(const Entry& cluster, const Material& ca) {
  json::object info;
  for (const char* field : {"server", "tls-server-name", "proxy-url"}) {
    if (cluster[field]) info[field] = cluster[field].text();
  }
  const std::string authority = ca.file.empty() ? ca.data : read_file(ca.file).value_or("");
  if (!authority.empty()) info["certificate-authority-data"] = base64_encode(authority);
  for (const JsonView item : cluster["extensions"].items()) {
    if (item["name"].text() == "client.authentication.k8s.io/exec" && item["extension"]) {
      info["config"] = *item["extension"].value();
    }
  }
  return info;
}

Result<> read_plugin(const Entry& user, const Entry& cluster, Config& config) {
  const JsonView exec = user["exec"];
  ExecPlugin plugin{.api_version = exec["apiVersion"].string(),
                    .command = exec["command"].string(),
                    .install_hint = exec["installHint"].string()};
  if (plugin.command.empty()) return user.refuse("exec has no command");
  if (plugin.command.find('/') != std::string::npos) {
    plugin.command = user.beside_file(plugin.command);
  }
  const bool beta = plugin.api_version == "client.authentication.k8s.io/v1beta1";
  if (!beta && plugin.api_version != "client.authentication.k8s.io/v1") {
    return user.refuse(cat("exec.apiVersion ", quote(plugin.api_version),
                           " is not supported; use client.authentication.k8s.io/v1 or v1beta1"));
  }
  const std::string_view mode = exec["interactiveMode"].text();
  if (mode == "Never") {
    plugin.terminal = ExecPlugin::Terminal::kNever;
  } else if (mode == "Always") {
    plugin.terminal = ExecPlugin::Terminal::kAlways;
  } else if (mode != "IfAvailable" && !(beta && mode.empty())) {
    return user.refuse("exec.interactiveMode must be Never, IfAvailable or Always");
  }
  for (const JsonView argument : exec["args"].items()) plugin.arguments.push_back(scalar(argument));
  for (const JsonView variable : exec["env"].items()) {
    plugin.variables[variable["name"].string()] = scalar(variable["value"]);
  }
  if (exec["provideClusterInfo"].is_true()) plugin.cluster = describe_cluster(cluster, config.ca);
  config.plugin = std::move(plugin);
  return {};
}

void read_impersonation(const Entry& user, net::Headers& headers) {
  const auto add = [&](const std::string& name, JsonView value) {
    if (!scalar(value).empty()) headers.emplace_back("Impersonate-" + name, scalar(value));
  };
  add("User", user["as"]);
  add("Uid", user["as-uid"]);
  for (const JsonView group : user["as-groups"].items()) add("Group", group);
  for (const auto& [key, values] : user["as-user-extra"].members()) {
    for (const JsonView value : values.items()) add("Extra-" + net::percent_encode(key), value);
  }
}

Result<> read_user(const Entry& user, const Entry& cluster, Config& config) {
  for (auto [field, material] : {std::pair("client-certificate", &config.certificate),
                                 std::pair("client-key", &config.key)}) {
    if (Result<> read = read_material(user, field, *material); !read) return read;
  }
  if (config.certificate.empty() != config.key.empty()) {
    return user.refuse("client-certificate and client-key must be given together");
  }
  config.token = {scalar(user["token"]), user.beside_file(user["tokenFile"].string())};
  if (const JsonView provider = user["auth-provider"]; provider && config.token.empty()) {
    config.token.data = provider["config"]["id-token"].string();
    if (config.token.empty()) {
      return user.refuse("auth-provider is no longer supported; use the provider's exec plugin");
    }
  }
  if (!scalar(user["username"]).empty()) {
    if (!config.token.empty()) return user.refuse("it has both a token and a username; keep one");
    config.headers.emplace_back(
        "Authorization", net::basic_auth(scalar(user["username"]), scalar(user["password"])));
  }
  const bool has_credentials =
      !config.token.empty() || !config.certificate.empty() || !config.headers.empty();
  read_impersonation(user, config.headers);
  return user["exec"] && !has_credentials ? read_plugin(user, cluster, config) : Result<>();
}

Result<Config> from_context(Merged& merged, const std::string& name) {
  const Result<Entry> context = find(merged, "context", name);
  if (!context) return pass_on(context);
  const Result<Entry> cluster = find(merged, "cluster", scalar((*context)["cluster"]));
  if (!cluster) return context->refuse(cluster.error().message);
  Config config{.origin = context->label, .default_namespace = scalar((*context)["namespace"])};
  if (const Result<> read = read_cluster(*cluster, config); !read) return pass_on(read);
  const std::string user_name = scalar((*context)["user"]);
  // Credentials never travel in the clear.
  if (user_name.empty() || config.server.scheme != "https") return config;
  const Result<Entry> user = find(merged, "user", user_name);
  if (!user) return context->refuse(user.error().message);
  if (const Result<> read = read_user(*user, *cluster, config); !read) return pass_on(read);
  return config;
}

Result<Config> from_service_account(const std::string& host, const std::string& port,
                                    const std::string& folder) {
  const bool ipv6 = host.find(':') != std::string::npos;
  const auto server =
      net::Url::parse(cat("https://", ipv6 ? cat("[", host, "]") : host, ":", port));
  if (!server) return fail(cat("KUBERNETES_SERVICE_HOST and _PORT: ", server.error().message));
  if (const Result<std::string> token = read_file(folder + "/token"); !token) {
    return fail(cat(token.error().message,
                    "; set automountServiceAccountToken: true on the pod, or give --kubeconfig"));
  }
  return Config{.origin = "the pod's service account",
                .server = *server,
                .ca = {.file = folder + "/ca.crt"},
                .token = {.file = folder + "/token"},
                .default_namespace = cat(trim(read_file(folder + "/namespace").value_or("")))};
}

Result<Config> choose(const ConfigChoice& choice, const Environment& environment,
                      const std::string& service_account_folder) {
  Merged merged;
  for (const std::string& file : files_to_read(choice, environment)) {
    if (const Result<> added = merge_file(merged, file); !added) return pass_on(added);
  }
  const std::string context = choice.context.empty() ? merged.current_context : choice.context;
  if (!context.empty() && !merged.files.empty()) return from_context(merged, context);
  // Who names a file or a context does not mean whatever cluster the pod happens to be in.
  const auto host = environment("KUBERNETES_SERVICE_HOST");
  const auto port = environment("KUBERNETES_SERVICE_PORT");
  if (host && port && choice.kubeconfig.empty() && choice.context.empty()) {
    return from_service_account(*host, *port, service_account_folder);
  }
  if (!merged.files.empty()) {
    return fail(cat("kubeconfig ", join(merged.files, ", "),
                    " has no current-context; give --context, or run kubectl config use-context"));
  }
  return fail(cat("there is no kubeconfig at ",
                  printable(environment("KUBECONFIG").value_or("~/.kube/config")),
                  "; give --kubeconfig FILE or set KUBECONFIG"));
}

}  // namespace

Result<Config> load_config(const ConfigChoice& choice, const Environment& environment,
                           const std::string& service_account_folder) {
  Result<Config> config = choose(choice, environment, service_account_folder);
  if (!config) return config;
  if (!config->proxy) {
    const auto proxy = net::proxy_from_environment(config->server, environment);
    if (!proxy) return pass_on(proxy);
    config->proxy = *proxy;
  }
  while (config->server.path.ends_with('/')) config->server.path.pop_back();
  if (config->default_namespace.empty()) config->default_namespace = "default";
  config->default_namespace = environment("POD_NAMESPACE").value_or(config->default_namespace);
  return config;
}

}  // namespace nodemark::kube
