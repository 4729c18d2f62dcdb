#include "store/shell/helper.h"

#include <unistd.h>

#include <csignal>

#include "base/error.h"
#include "base/process.h"
#include "base/text.h"

namespace partload::store {
namespace {

constexpr const char* kAnswerVariable = "PARTLOAD_HELPER_ANSWER";
constexpr const char* kSftpVariable = "PARTLOAD_HELPER_SFTP";
constexpr const char* kLegacyVariable = "PARTLOAD_HELPER_SCP";

}  // namespace

std::map<std::string, std::string> AskpassEnvironment(const std::string& password) {
  // Before OpenSSH 8.4, only DISPLAY turns SSH_ASKPASS on.
  return {{"SSH_ASKPASS", OwnExecutable()},
          {"SSH_ASKPASS_REQUIRE", "force"},
          {"DISPLAY", GetEnv("DISPLAY", "none")},
          {kAnswerVariable, password}};
}

std::map<std::string, std::string> ScpEnvironment(const std::string& sftp_command,
                                                  const std::string& legacy_command) {
  return {{kSftpVariable, sftp_command}, {kLegacyVariable, legacy_command}};
}

bool StartedAsHelper() {
  return !GetEnv(kAnswerVariable).empty() || !GetEnv(kSftpVariable).empty();
}

std::string RunHelper(const std::string& last_argument) {
  if (!GetEnv(kSftpVariable).empty()) {
    const std::string command = GetEnv(last_argument == "sftp" ? kSftpVariable : kLegacyVariable);
    std::signal(SIGPIPE, SIG_DFL);
    execl("/bin/sh", "sh", "-c", ("exec " + command).c_str(), nullptr);
    throw SystemError("cannot start /bin/sh");
  }
  // A jump host's ssh does not get our options, and may ask whether to trust a key.
  if (Contains(last_argument, "yes/no") || Contains(last_argument, "passphrase")) {
    throw Error(ErrorKind::kCheck, "ssh asks for more than a password: " + last_argument);
  }
  return GetEnv(kAnswerVariable) + "\n";
}

}  // namespace partload::store
