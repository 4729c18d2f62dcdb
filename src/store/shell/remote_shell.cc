#include "store/shell/remote_shell.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "base/error.h"
#include "base/text.h"
#include "store/shell/functions.h"

namespace partload::store {
namespace {

// A login may print before our script starts, and the client's failure looks like an exit status.
constexpr std::string_view kBeginMark = "partload:begin\n";

// Each call is a line of numbers, its script, and its feed. `read` and dd take no byte too many. A
// script that is cut short does nothing. The script stands alone in its command, since `set -e`
// has no effect inside a condition.
constexpr std::string_view kServeCalls = R"sh(
{2}
dd if=/dev/null iflag=count_bytes,fullblock status=none || exit 1
while read -r call_length call_bytes call_last; do
  printf '{0}'
  call_script=$(dd bs=$call_length count=1 iflag=fullblock status=none)
  case $call_script in *'#{1}') ;; *) exit 1 ;; esac
  if [ $call_bytes = 0 ]; then
    (eval "$call_script") </dev/null
  else
    dd bs=128K count=$call_bytes iflag=count_bytes,fullblock status=none |
      ( (eval "$call_script"); call_status=$?; [ $call_status != 0 ] || cat >/dev/null; exit $call_status)
  fi
  call_status=$?
  printf '{1}%s.' $call_status >&2
  [ $call_status = 0 ] && [ $call_last = 0 ] || exit 0
  printf '{1}'
done
)sh";

// Passes on what follows the begin mark.
class AfterBeginMark {
 public:
  explicit AfterBeginMark(Drain drain) : drain_(std::move(drain)) {}

  bool begun() const { return begun_; }

  void operator()(std::string_view bytes) {
    if (begun_) return drain_(bytes);
    seen_ += bytes;
    const size_t at = seen_.find(kBeginMark);
    begun_ = at != std::string::npos;
    if (begun_) return drain_(std::string_view(seen_).substr(at + kBeginMark.size()));
    seen_.erase(0, seen_.size() - std::min(seen_.size(), kBeginMark.size()));
  }

 private:
  Drain drain_;
  std::string seen_;
  bool begun_ = false;
};

Feed FeedOfCall(const Call& call, const std::string& end_mark) {
  // The mark shows that the script is whole. Its length would not: some shells count characters.
  const std::string script = call.script + "\n#" + end_mark;
  return [head = FeedOf(fmt::format("{} {} {}\n{}", script.size(), call.feed_bytes,
                                    call.drain ? 1 : 0, script)),
          &call, left = call.feed_bytes]() mutable {
    std::string_view piece = head();
    if (!piece.empty() || !call.feed) return piece;
    piece = call.feed();
    // Any other count would have the shell take data for a call, or a call for data.
    PARTLOAD_CHECK(piece.empty() ? left == 0 : piece.size() <= left);
    left -= piece.size();
    return piece;
  };
}

}  // namespace

// The client outlives the thread that starts it. If we die, its input ends, and then so does it.
RemoteShell::RemoteShell(const Client& client)
    : end_mark_(fmt::format("partload:end:{}:", RandomHex(16))),
      client_({.argv = client(fmt::format(kServeCalls, kBeginMark, end_mark_, kShellFunctions)),
               .die_with_parent = false}) {}

std::optional<RemoteShell::Reply> RemoteShell::Run(const Call& call, Duration silence) {
  ready_ = false;
  AfterBeginMark drain(call.drain);
  std::optional<RunResult> result = client_.Run(
      {.feed = FeedOfCall(call, end_mark_),
       .drain = call.drain ? Drain(std::ref(drain)) : Drain(),
       .silence = silence,
       .answered = [&](const RunResult& so_far) {
         return ready_ = so_far.out.ends_with(end_mark_) && Contains(so_far.err, end_mark_ + "0.");
       }});
  if (!result) return std::nullopt;

  const size_t begin = result->out.find(kBeginMark);
  const size_t end = result->err.rfind(end_mark_);
  const size_t point = result->err.find('.', end);
  const bool script_begun = drain.begun() || begin != std::string::npos;
  begun_ |= script_begun;
  // Only a session that ended by itself has delivered all that its script printed.
  const bool ended = script_begun && point != std::string::npos && result->status == 0;
  if (ended) {
    result->status = std::stoi(result->err.substr(end + end_mark_.size()));
    if (ready_) result->out.resize(result->out.size() - end_mark_.size());
    if (!call.drain) result->out.erase(0, begin + kBeginMark.size());
  }
  result->err.erase(std::min(end, result->err.size()));
  return Reply{std::move(*result), begun_, ended};
}

}  // namespace partload::store
