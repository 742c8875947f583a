#include "kube/exec_plugin.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/text.h"

namespace nodemark::kube {
namespace {

constexpr std::size_t kLargestOutput = std::size_t{1} << 20U;

std::vector<std::string> environment_for(const ExecPlugin& plugin) {
  json::object spec{{"interactive", plugin.interactive()}};
  if (plugin.cluster) spec["cluster"] = *plugin.cluster;
  std::map<std::string, std::string> own = plugin.variables;
  own["KUBERNETES_EXEC_INFO"] = json::serialize(
      json::object{{"apiVersion", plugin.api_version}, {"kind", "ExecCredential"}, {"spec", spec}});
  std::vector<std::string> variables;
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    if (!own.contains(cat(split(*inherited, '=')[0]))) variables.emplace_back(*inherited);
  }
  for (const auto& [name, value] : own) variables.push_back(cat(name, "=", value));
  return variables;
}

std::vector<char*> pointers_to(std::vector<std::string>& strings) {
  std::vector<char*> pointers(strings.size() + 1);
  std::ranges::transform(strings, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

// A running plugin and the pipe from its standard output.
class Child {
 public:
  Child() = default;
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() {
    if (pipe_[0] >= 0) close(pipe_[0]);
    if (pid_ == 0) return;
    kill(pid_, SIGKILL);
    waitpid(pid_, nullptr, 0);
  }

  // 0, or an errno.
  int start(const ExecPlugin& plugin) {
    if (pipe(pipe_.data()) != 0 || fcntl(pipe_[0], F_SETFL, O_NONBLOCK) != 0) return errno;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, pipe_[1], STDOUT_FILENO);
    if (!plugin.interactive()) {
      posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    }
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    std::vector<std::string> arguments = plugin.arguments;
    arguments.insert(arguments.begin(), plugin.command);
    std::vector<std::string> variables = environment_for(plugin);
    const int error = posix_spawnp(&pid_, plugin.command.c_str(), &actions, nullptr,
                                   pointers_to(arguments).data(), pointers_to(variables).data());
    posix_spawn_file_actions_destroy(&actions);
    close(pipe_[1]);
    return error;
  }

  // Gathers output, and gives the wait status once the plugin has ended. Its end counts, not the
  // pipe's, which a browser or an agent that it started may hold open.
  std::optional<int> poll(std::string& output) {
    int status = 0;
    if (waitpid(pid_, &status, WNOHANG) != 0) pid_ = 0;
    std::array<char, 4096> block{};
    while (output.size() <= kLargestOutput) {
      const ssize_t size = read(pipe_[0], block.data(), block.size());
      if (size <= 0) break;
      output.append(block.data(), size);
    }
    return pid_ == 0 ? std::optional(status) : std::nullopt;
  }

 private:
  std::array<int, 2> pipe_{-1, -1};
  pid_t pid_ = 0;
};

Task<Result<std::string>> output_of(const ExecPlugin& plugin, Duration limit) {
  if (plugin.terminal == ExecPlugin::Terminal::kAlways && !plugin.interactive()) {
    co_return fail("needs a terminal (interactiveMode: Always), and standard input is not one");
  }
  Child child;
  if (const int error = child.start(plugin); error != 0) {
    const std::string hint = printable(join(words(plugin.install_hint), " "));
    co_return fail(cat("cannot be run: ", std::strerror(error), "; ",
                       hint.empty() ? "install it, or correct exec.command" : hint));
  }
  std::string output;
  for (const SteadyTime deadline = steady_now() + limit; steady_now() < deadline;) {
    co_await sleep_for(5ms);
    const std::optional<int> status = child.poll(output);
    if (output.size() > kLargestOutput) co_return fail("printed more than 1 MiB");
    if (!status) continue;
    if (*status == 0) co_return output;
    if (WIFSIGNALED(*status)) co_return fail(cat("was ended by signal ", WTERMSIG(*status)));
    co_return fail(cat("failed with exit status ", WEXITSTATUS(*status), "; try logging in again"));
  }
  co_return fail(cat("did not finish within ", format_duration(limit)));
}

Result<Credentials> decode_credentials(const ExecPlugin& plugin, std::string_view output) {
  const json::value parsed = parse_json(output).value_or(nullptr);
  const JsonView root = parsed;
  if (root["kind"].text() != "ExecCredential" || root["apiVersion"].text() != plugin.api_version) {
    return fail(cat("did not print an ExecCredential of ", plugin.api_version));
  }
  const JsonView status = root["status"];
  Credentials credentials{status["token"].string(), status["clientCertificateData"].string(),
                          status["clientKeyData"].string(), status["expirationTimestamp"].time()};
  if (credentials.token.empty() && credentials.certificate_pem.empty()) {
    return fail("printed neither a token nor a certificate");
  }
  return credentials;
}

}  // namespace

bool ExecPlugin::interactive() const {
  return terminal != Terminal::kNever && isatty(STDIN_FILENO) == 1;
}

Task<Result<Credentials>> run_plugin(const ExecPlugin& plugin, Duration limit) {
  const Result<std::string> output = co_await output_of(plugin, limit);
  Result<Credentials> credentials = output ? decode_credentials(plugin, *output) : pass_on(output);
  if (credentials) co_return credentials;
  co_return fail(
      cat("the credential plugin ", printable(plugin.command), " ", credentials.error().message));
}

}  // namespace nodemark::kube
