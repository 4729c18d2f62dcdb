#include "cli/stored_job.h"

#include "base/process.h"
#include "base/text.h"
#include "cli/load_options.h"

namespace partload::cli {

std::vector<OptionGroup> StoredJob::Groups(std::vector<Option> own, bool resources) {
  own.push_back(StateDirOption(job));
  std::vector<OptionGroup> groups = {ServerGroup(job), CopyGroup(job)};
  if (resources) groups.push_back(ResourceGroup(job));
  for (OptionGroup& group : groups) {
    for (Option& option : group.options) {
      // The job knows its cluster better than a variable that may be meant for another.
      if (option.name == "host" || option.name == "user") option.env.clear();
      const bool is_secret = Contains(option.name, "password");
      option.set_default = [this, is_secret, set = option.set](const std::string& value) {
        (is_secret ? given_ : defaults_).emplace_back([set, value] { set(value); });
      };
      option.set = [this, set = option.set](const std::string& value) {
        given_.emplace_back([set, value] { set(value); });
      };
    }
  }
  groups.insert(groups.begin(), {"Flags", std::move(own)});
  groups.push_back(OutputGroup(output));
  return groups;
}

Job StoredJob::Over(const journal::JobRecord& record) {
  Job request = record.request;
  request.state_dir = job.state_dir;
  request.answers = job.answers;
  job = std::move(request);
  for (const std::function<void()>& set : given_) set();
  ApplyDefaults(job);
  return job;
}

Job StoredJob::Alone() {
  for (const std::function<void()>& set : defaults_) set();
  for (const Option& option : ServerGroup(job).options) {
    if (const std::string value = GetEnv(option.env.c_str()); !value.empty()) option.set(value);
  }
  for (const std::function<void()>& set : given_) set();
  return job;
}

const std::string& OneJob(const std::vector<std::string>& arguments) {
  if (arguments.size() == 1) return arguments[0];
  throw Error(ErrorKind::kUsage, "name one job", "`partload status` lists them");
}

}  // namespace partload::cli
