#include "format/batch/detect.h"

#include <fmt/core.h>

#include "base/text.h"
#include "base/utf8.h"
#include "format/files/formats.h"
#include "source/archive.h"
#include "source/inputs.h"

namespace partload::format {

namespace {

constexpr size_t kMagicBytes = 1024;

// Null if there is none.
const Format* FormatCalled(std::string_view option) {
  for (const auto& format : Formats()) {
    if (format->IsCalled(option)) return format.get();
  }
  return nullptr;
}

const Format* FormatByExtension(const std::string& label) {
  const std::string name = Lower(label);
  for (const auto& format : Formats()) {
    const std::string_view extension = format->traits().extension;
    if (!extension.empty() && name.ends_with(extension)) return format.get();
  }
  return nullptr;
}

void RefuseLeftovers(std::string_view start, const Input& input) {
  if (const std::string_view kind = source::ArchiveKindOf(start); !kind.empty()) {
    throw Error(ErrorKind::kBadInput,
                fmt::format("it is a {} archive, inside another archive or a stream", kind),
                "unpack it, and load the folder");
  }
  if (!start.empty() || !input.repeatable || input.size > 0) return;
  const Format* named = FormatByExtension(input.label);
  bool never_empty = named != nullptr && named->traits().never_empty;
  for (const char* extension : {".zip", ".tar", ".tgz", ".gz", ".zst", ".xz", ".bz2", ".lz4"}) {
    never_empty |= Lower(input.label).ends_with(extension);
  }
  if (!never_empty) return;
  throw Error(ErrorKind::kBadInput, "the file is truncated: it has no bytes at all",
              "wait until it is written completely, or remove it");
}

// Some compressions have no magic number, or lose it in Hadoop's framing.
void RefuseOtherCompression(std::string_view start, const std::string& label) {
  const std::string name = Lower(label);
  for (const char* extension :
       {".br", ".deflate", ".lz", ".lz4", ".lzma", ".lzo", ".lzo_deflate", ".snappy", ".zz"}) {
    if (!name.ends_with(extension)) continue;
    // The bytes may end in the middle of a character.
    const std::string_view words = start.substr(0, start.find_last_of(" \n,"));
    if (!HasControlBytes(start) && IsUtf8(words)) return;
    throw Error(ErrorKind::kBadInput,
                fmt::format("the file is compressed in a form of {} that partload cannot read",
                            extension + 1),
                "decompress it first, or export it with gzip or zstd");
  }
}

// Weighs the content against --format, which is `option`, or else against the extension.
const Format& ChooseFormat(std::string_view start, const std::string& label,
                           const std::string& option) {
  constexpr size_t kLongestMagic = 8;
  const Format& text = *Formats().back();
  const Format& found = FormatByContent(start);
  const Format* named = option.empty() ? FormatByExtension(label) : FormatCalled(option);
  if (named == nullptr || named == &found) return found;
  const Format::Traits& traits = named->traits();
  if (&found == &text && traits.magic == Format::Magic::kNone) return *named;
  if (start.empty() || (!traits.family.empty() && traits.family == found.traits().family))
    return found;
  // An extension may be wrong. It only tells of a file that was cut off inside its magic number.
  if (option.empty() && (&found != &text || start.size() >= kLongestMagic)) return found;
  if (named == &text && found.traits().magic != Format::Magic::kSure) return text;
  throw Error(ErrorKind::kBadInput,
              &found == &text ? fmt::format("the file does not start as {} does", traits.name)
                              : fmt::format("the file is {}, not {}", found.traits().name, option),
              option.empty() ? "" : "leave out --format");
}

}  // namespace

Detected Detect(source::DecodedStream& stream, const Input& input, const Target& target) {
  const std::string_view start = stream.bytes().Peek(kMagicBytes);
  RefuseLeftovers(start, input);
  const Format& format = ChooseFormat(start, input.label, target.options.format);
  Detected detected{.format = std::string(format.traits().name),
                    .compression = stream.compression()};
  if (detected.format.empty() && detected.compression.empty())
    RefuseOtherCompression(start, input.label);
  if (!start.empty()) format.Inspect(stream.bytes(), input, target, detected);
  return detected;
}

bool SuitsThreads(const Input& input, const ReadOptions& options) {
  if (!input.repeatable || input.ranged || !input.name.starts_with('/') ||
      !options.transforms.empty())
    return false;
  try {
    const std::unique_ptr<source::Source> source = source::OpenSource(input, {}, {});
    source::DecodedStream stream(*source, 0, source::kToTheEnd, false);
    if (stream.compression() == "xz" || stream.compression() == "bz2") return false;
    const std::string_view start = stream.bytes().Peek(kMagicBytes);
    return source::ArchiveKindOf(start).empty() && FormatByContent(start).traits().suits_threads;
  } catch (const Error&) {
    return false;  // Its reader will report it.
  }
}

void CheckFormatName(std::string_view name) {
  if (name.empty() || FormatCalled(name) != nullptr) return;
  std::vector<std::string> known;
  for (const auto& format : Formats()) {
    const std::vector<std::string_view>& names = format->traits().option_names;
    known.insert(known.end(), names.begin(), names.end());
  }
  throw Error(
      ErrorKind::kUsage, fmt::format("unknown format {}{}", name, Suggest(name, known)),
      fmt::format("the formats are {}; for another, use --query with file()", Join(known, ", ")));
}

}  // namespace partload::format
