#include "store/shell/nodes.h"

#include <fmt/core.h>

#include "base/error.h"
#include "base/quote.h"
#include "store/shell/exec_node.h"
#include "store/shell/functions.h"
#include "store/shell/pump.h"
#include "store/shell/ssh_node.h"

namespace partload::store {
namespace {

class LocalNode final : public Node {
 public:
  LocalNode(const ShipOptions& options, Duration timeout) : options_(options), timeout_(timeout) {}

  RunResult Exchange(const Call& call) override {
    const std::string script = std::string(kShellFunctions) + call.script;
    SpawnOptions shell = {.argv = {"sh", "-c", script}};
    PumpOptions options = {
        .feed = call.feed, .drain = call.drain, .silence = timeout_ + call.extra_silence};
    if (!call.feed) {
      shell.argv = {"sh"};
      options.feed = FeedOf("{\n" + script + "\n} </dev/null\n");
    }
    std::optional<RunResult> result = PumpedProgram(shell).Run(options);
    if (result) return std::move(*result);
    throw Error(ErrorKind::kTemporary,
                "a command on this machine was silent for " + FormatDuration(options.silence));
  }

  bool local() const override { return true; }
  std::string name() const override { return "this machine"; }
  std::string HostPath(const std::string& server_path) const override {
    return MapPath(options_.path_map, server_path);
  }

 private:
  const ShipOptions& options_;
  const Duration timeout_;
};

template <typename Value>
Value ValueOr(const std::map<std::string, Value>& map, const std::string& key,
              const Value& fallback) {
  const auto found = map.find(key);
  return found == map.end() ? fallback : found->second;
}

std::vector<std::string> SshFlags(const ShipOptions& options, const std::string& host) {
  SshLogin login = ValueOr(options.ssh_by_host, host, {});
  if (login.user.empty()) login.user = options.ssh.user;
  if (login.port == 0) login.port = options.ssh.port;
  std::vector<std::string> flags;
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) flags.insert(flags.end(), {flag, value});
  };
  add("-l", login.user);
  add("-p", login.port == 0 ? "" : std::to_string(login.port));
  add("-i", options.ssh_identity);
  for (const std::string& option : options.ssh_options) add("-o", option);
  return flags;
}

std::string ReplicaKey(const Replica& replica) {
  return fmt::format("{} {} {} {}", replica.host, replica.native_port, replica.endpoint,
                     replica.database);
}

}  // namespace

struct Nodes::State {
  const ShipOptions options;
  const Patience patience;
  const Secrets secrets;
  LocalNode local{options, patience.timeout};
  std::mutex mutex;
  // By host and flags, so that servers on one host share its connection.
  std::map<std::string, std::unique_ptr<SshNode>> remote;
  std::map<std::string, std::string> borrowed;  // Sockets, by the same keys.
  std::map<std::string, bool> is_local;         // By ReplicaKey().
  LocalTest local_test;
  std::map<std::string, ExecNode> through_exec;  // By host, or its alias.
};

Nodes::Nodes(ShipOptions options, Patience patience, Secrets secrets)
    : state_(new State{std::move(options), patience, std::move(secrets)}) {}

Nodes::~Nodes() = default;

const Secrets& Nodes::secrets() const { return state_->secrets; }

const ShipOptions& Nodes::options() const { return state_->options; }

Node& Nodes::For(const Replica& replica) { return IsLocal(replica) ? Here() : Remote(replica); }

Node& Nodes::Here() { return state_->local; }

Node& Nodes::Remote(const Replica& replica) {
  if (options().exec.empty()) return OverSsh(replica);
  const std::string host = ValueOr(options().ssh_hosts, replica.host, replica.host);
  const std::lock_guard lock(state_->mutex);
  return state_->through_exec.try_emplace(host, host, options(), state_->patience.timeout)
      .first->second;
}

SshNode& Nodes::OverSsh(const Replica& replica) {
  const auto& passwords = state_->secrets.ssh_passwords;
  const SshTarget target = {
      .host = ValueOr(state_->options.ssh_hosts, replica.host, replica.host),
      .flags = SshFlags(state_->options, replica.host),
      .password = ValueOr(passwords, replica.host, ValueOr(passwords, "", {})),
      .timeout = state_->patience.timeout};
  const std::lock_guard lock(state_->mutex);
  const std::string key = target.CommandToTry("");
  std::unique_ptr<SshNode>& node = state_->remote[key];
  if (!node) node = std::make_unique<SshNode>(target, state_->options);
  if (const auto lent = state_->borrowed.extract(key)) node->Borrow(lent.mapped());
  return *node;
}

bool Nodes::IsLocal(const Replica& replica) {
  std::unique_lock lock(state_->mutex);
  const auto known = state_->is_local.find(ReplicaKey(replica));
  if (known != state_->is_local.end()) return known->second;
  const LocalTest test = state_->local_test;
  lock.unlock();  // The test may wait for a server.
  const std::optional<bool> local = test ? test(replica) : std::nullopt;
  if (local) SetLocal(replica, *local);
  return local.value_or(false);
}

void Nodes::SetLocal(const Replica& replica, bool local) {
  const std::lock_guard lock(state_->mutex);
  state_->is_local[ReplicaKey(replica)] = local;
}

void Nodes::SetLocalTest(LocalTest test) {
  const std::lock_guard lock(state_->mutex);
  state_->local_test = std::move(test);
}

std::vector<std::string> Nodes::KnownLocal() {
  const std::lock_guard lock(state_->mutex);
  std::vector<std::string> words;
  for (const auto& [key, local] : state_->is_local) {
    if (local) words.push_back(key);
  }
  return words;
}

void Nodes::Trust(std::span<const std::string> words) {
  const std::lock_guard lock(state_->mutex);
  for (const std::string& key : words) state_->is_local[key] = true;
}

std::vector<std::string> Nodes::Lend() {
  const std::lock_guard lock(state_->mutex);
  std::vector<std::string> words;
  for (const auto& [key, node] : state_->remote) {
    if (const auto socket = node->OpenSocket()) words.insert(words.end(), {key, *socket});
  }
  return words;
}

void Nodes::Borrow(std::span<const std::string> words) {
  const std::lock_guard lock(state_->mutex);
  for (size_t i = 0; i + 1 < words.size(); i += 2) state_->borrowed[words[i]] = words[i + 1];
}

}  // namespace partload::store
