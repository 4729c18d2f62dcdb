// ssh and scp each want a program to call. partload's own serves, so that none need be written to
// a temp folder, where it might not be allowed to run.
#pragma once

#include <map>
#include <string>

namespace partload::store {

// Variables that make ssh ask this program for the password.
std::map<std::string, std::string> AskpassEnvironment(const std::string& password);

// Variables that make this program, as scp's -S, run one of two shell commands: which depends on
// the protocol that this release of scp speaks.
std::map<std::string, std::string> ScpEnvironment(const std::string& sftp_command,
                                                  const std::string& legacy_command);

// If true, main() prints what RunHelper() returns, and does nothing else.
bool StartedAsHelper();
std::string RunHelper(const std::string& last_argument);

}  // namespace partload::store
