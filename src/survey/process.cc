#include "survey/process.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>

#include "base/interrupt.h"
#include "base/process.h"
#include "base/text.h"
#include "model/job.h"
#include "model/json.h"
#include "model/plan.h"
#include "source/inputs.h"
#include "worker/channel.h"

namespace partload::survey {
namespace {

constexpr int kSurveyChannelFd = 3;

// A plan has a stored form, and room for most of both messages.
worker::Message RequestMessage(const Request& request, const Secrets& secrets) {
  Plan plan{.recipe = {.read = request.read}, .access = {.patience = request.patience}};
  plan.recipe.layout.target.columns = request.table;
  worker::Message message = {ToJson(plan),
                             ToJson(secrets),
                             request.for_table ? "table" : "",
                             request.stream ? "stream" : "",
                             std::to_string(request.threads),
                             request.work_dir};
  for (const Input& input : request.inputs) message.push_back(ToJson(input));
  return message;
}

Request RequestFrom(const worker::Message& message) {
  const auto plan = FromJson<Plan>(message.at(0));
  Request request{.read = plan.recipe.read,
                  .for_table = !message.at(2).empty(),
                  .table = plan.recipe.layout.target.columns,
                  .stream = !message.at(3).empty(),
                  .threads = std::stoi(message.at(4)),
                  .patience = plan.access.patience,
                  .work_dir = message.at(5)};
  for (size_t i = 6; i < message.size(); ++i) request.inputs.push_back(FromJson<Input>(message[i]));
  return request;
}

worker::Message ResultMessage(const Result& result) {
  Plan plan;
  plan.recipe.layout.target.columns = result.table;
  plan.recipe.read.input_columns = result.input_columns;
  plan.recipe.read.columns = result.columns;
  worker::Message message = {result.empty ? "empty" : "done", ToJson(plan)};
  message.insert(message.end(), result.notes.begin(), result.notes.end());
  return message;
}

Result ResultFrom(const worker::Message& message) {
  if (message.at(0) == "error") throw worker::ErrorFrom(message);
  const Recipe recipe = FromJson<Plan>(message.at(1)).recipe;
  return {recipe.layout.target.columns,
          recipe.read.input_columns,
          recipe.read.columns,
          message[0] == "empty",
          {message.begin() + 2, message.end()}};
}

Result AskChild(Request request, const Secrets& secrets) {
  const TempDir folder(request.work_dir, "survey-");
  request.work_dir = folder.path();
  const std::string log = folder.path() + "/stderr";
  auto [ours, theirs] = worker::Channel::SocketPair(std::chrono::minutes(1));
  worker::Channel channel(std::move(ours));
  Process child({.argv = {OwnExecutable(), "survey"},
                 .env = {{"TMPDIR", folder.path()}},
                 .stdin_fd = STDIN_FILENO,
                 .stderr_fd = File::Create(log).fd(),
                 .channel_fd = theirs.fd()});
  theirs.Close();
  channel.Send(RequestMessage(request, secrets));
  while (!channel.Ready(Duration(100))) ThrowIfInterrupted();
  if (const std::optional<worker::Message> reply = channel.Receive()) return ResultFrom(*reply);
  const int status = child.Wait(std::chrono::seconds(5)).value_or(0);
  throw Error(ErrorKind::kOther, fmt::format("the survey of the input ended with status {}: {}",
                                             status, Trim(ReadFile(log).substr(0, 2000))));
}

}  // namespace

Result RunSurvey(Request request, Secrets& secrets, std::vector<File>& pipes) {
  std::vector<Input> recorded;
  for (const Input& input : request.inputs) {
    if (input.repeatable || !secrets.query.empty() || Contains(input.name, "://")) continue;
    const std::string path = fmt::format("{}/pipe-{}", request.work_dir, pipes.size());
    pipes.push_back(source::RecordPipe(input, path, secrets));
    recorded.push_back(input);
  }
  Result result = AskChild(std::move(request), secrets);
  for (const Input& input : recorded) source::StopRecording(input, secrets);
  return result;
}

void ServeSurvey() {
  worker::Channel channel(File(kSurveyChannelFd, "the coordinator's socket"));
  const std::optional<worker::Message> request = channel.Receive();
  if (!request) throw Error(ErrorKind::kUsage, "only partload itself runs this command");
  try {
    channel.Send(ResultMessage(Survey(RequestFrom(*request), FromJson<Secrets>(request->at(1)))));
  } catch (...) {
    channel.Send(worker::ToMessage(CurrentError()));
  }
}

}  // namespace partload::survey
