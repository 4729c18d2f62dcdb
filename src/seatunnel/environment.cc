#include <cstdint>

#include "seatunnel/plugins.h"

namespace partload::seatunnel {

std::optional<std::string> DecodeBase64(std::string_view text) {
  constexpr std::string_view kDigits =
      "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
  while (text.ends_with('=')) text.remove_suffix(1);
  if (text.size() % 4 == 1) return std::nullopt;
  std::string bytes;
  uint32_t pending = 0;
  int bits = 0;
  for (const char c : text) {
    const size_t digit = kDigits.find(c);
    if (digit == std::string_view::npos) return std::nullopt;
    pending = pending << 6 | digit;
    bits += 6;
    if (bits >= 8) {
      bits -= 8;
      bytes += static_cast<char>(pending >> bits);
    }
  }
  return bytes;
}

std::string Environment::Secret(Section& section, std::string_view key) const {
  std::string text = section.Text(key);
  // SeaTunnel encodes only the options that have these names.
  if (!base64 || key == "user") return text;
  const std::optional<std::string> decoded = DecodeBase64(text);
  if (!decoded) section.Fail(key, std::string(key) + " is not base64, as shade.identifier says");
  return *decoded;
}

void WarnIfStreaming(Section& options, const Environment& env) {
  if (env.stream.follow) options.Warn("plugin_name", "it is read once, even in STREAMING mode");
}

Environment ReadEnvironment(const Node* block, Findings& findings) {
  Environment env = {findings};
  if (block == nullptr) return env;
  Section options(*block, "env", findings);
  env.parallelism =
      options.Integer(options.Spelling({"parallelism", "execution.parallelism"}), 1, 1, 1024);
  env.stream.follow = options.Choice("job.mode", {"batch", "streaming"}) == "streaming";
  env.stream.checkpoint_interval = Duration(
      options.Integer(options.Spelling({"checkpoint.interval", "execution.checkpoint.interval"}),
                      env.stream.checkpoint_interval.count(), 1, INT32_MAX));
  env.base64 = options.Choice("shade.identifier", {"default", "base64"}) == "base64";
  for (const char* key : {"read_limit.rows_per_second", "read_limit.bytes_per_second"}) {
    if (options.Find(key) != nullptr)
      options.Warn(key, std::string(key) + " is ignored; see --bwlimit");
  }
  options.Accept({"job.name"});
  options.Ignore({"job.retry.times", "job.retry.interval.seconds", "checkpoint.timeout",
                  "min-pause", "savemode.execute.location", "jars", "custom_parameters",
                  "tag_filter", "spark.*", "flink.*"});
  options.Accept({"execution.*"});  // Flink's spellings of the options above.
  options.Finish();
  return env;
}

}  // namespace partload::seatunnel
