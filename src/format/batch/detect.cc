#include "format/batch/detect.h"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>

#include "base/text.h"
#include "format/target.h"
#include "format/text/detect/detect.h"
#include "format/typed/varint.h"
#include "source/folder_columns.h"
#include "source/inputs.h"
#include "types/type.h"

namespace partload::format {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kEngineFormats[] = {"Parquet",     "ORC",  "Arrow",
                                               "ArrowStream", "Avro", "Native"};
constexpr size_t kMagicBytes = 1024;

std::string EngineFormatNamed(std::string_view name) {
  for (const std::string_view format : kEngineFormats) {
    if (EqualsIgnoringCase(format, name)) return std::string(format);
  }
  return "";
}

bool HasControlBytes(std::string_view bytes) {
  return std::ranges::any_of(bytes, [](unsigned char c) { return c == 0 || (c > 1 && c < '\t'); });
}

// Native has no magic number. It starts with two counts, a name, and a type's name.
bool LooksLikeNative(std::string_view start) {
  if (!HasControlBytes(start)) return false;
  try {
    TakeVarint(start);
    TakeVarint(start);
    TakeBytes(start, TakeVarint(start));
    return types::ParseType(TakeBytes(start, TakeVarint(start))).kind != types::Kind::kOther;
  } catch (const Error&) {
    return false;
  }
}

std::string FormatByContent(std::string_view start) {
  // A header may start with these letters too.
  if (HasControlBytes(start)) {
    if (start.starts_with("PAR1") || start.starts_with("PARE")) return "Parquet";
    if (start.starts_with("ORC")) return "ORC";
  }
  if (start.starts_with("ARROW1\0\0"sv)) return "Arrow";
  if (start.starts_with("\xFF\xFF\xFF\xFF")) return "ArrowStream";
  if (start.starts_with("Obj\x01")) return "Avro";
  return LooksLikeNative(start) ? "Native" : "";
}

std::string FormatByExtension(const std::string& label) {
  const size_t dot = label.rfind('.');
  return dot == std::string::npos ? "" : EngineFormatNamed(label.substr(dot + 1));
}

void RefuseLeftovers(std::string_view start, const Input& input) {
  if (start.size() > 262 && start.substr(257, 5) == "ustar" && HasControlBytes(start)) {
    throw Error(ErrorKind::kBadInput, "the file is a tar archive",
                "unpack it, and load the folder");
  }
  if (!start.empty() || !input.repeatable || input.size > 0) return;
  // Writers of these formats put something even in a file of no rows.
  for (const char* extension :
       {".parquet", ".orc", ".arrow", ".avro", ".gz", ".zst", ".xz", ".bz2", ".lz4"}) {
    if (!Lower(input.label).ends_with(extension)) continue;
    throw Error(ErrorKind::kBadInput, "the file is truncated: it has no bytes at all",
                "wait until it is written completely, or remove it");
  }
}

}  // namespace

Detected Detect(source::DecodedStream& stream, const Input& input, const Target& target) {
  const std::string_view start = stream.bytes().Peek(kMagicBytes);
  RefuseLeftovers(start, input);
  Detected detected{.format = FormatByContent(start), .compression = stream.compression()};
  const std::string& wanted = target.options.format;
  const std::string named =
      wanted.empty() ? FormatByExtension(input.label) : EngineFormatNamed(wanted);
  if (named == "Native" && detected.format.empty()) detected.format = named;
  // "Arrow" covers both of its layouts.
  const bool agrees = detected.format.substr(0, 5) == named.substr(0, 5);
  const bool too_short = start.size() < 8 && !start.empty();
  if (!agrees && !start.empty() && (!wanted.empty() || (detected.format.empty() && too_short))) {
    if (IsTextFormatName(wanted) && detected.format != "Parquet" && detected.format != "Avro") {
      detected.format.clear();
    } else {
      throw Error(ErrorKind::kBadInput,
                  detected.format.empty()
                      ? fmt::format("the file does not start as {} does", named)
                      : fmt::format("the file is {}, not {}", detected.format, wanted),
                  wanted.empty() ? "" : "leave out --format");
    }
  }
  if (detected.format.empty() && !start.empty()) {
    detected.text = DetectText(stream.bytes(), input.label, target,
                               source::FolderColumns(input, target.options));
  }
  return detected;
}

bool SuitsThreads(const Input& input, const ReadOptions& options) {
  if (!input.repeatable || !input.name.starts_with('/') || !options.transforms.empty())
    return false;
  try {
    const std::unique_ptr<source::Source> source = source::OpenSource(input, {}, {});
    source::DecodedStream stream(*source, 0, source::kToTheEnd, false);
    if (stream.compression() == "xz" || stream.compression() == "bz2") return false;
    const std::string format = FormatByContent(stream.bytes().Peek(kMagicBytes));
    return format.empty() || format == "Parquet";
  } catch (const Error&) {
    return false;  // Its reader will report it.
  }
}

void CheckFormatName(std::string_view name) {
  if (name.empty() || IsTextFormatName(name) || !EngineFormatNamed(name).empty()) return;
  std::vector<std::string> known = {"CSV", "CSVWithNames", "TSV", "TSVWithNames", "JSONEachRow"};
  known.insert(known.end(), std::begin(kEngineFormats), std::end(kEngineFormats));
  throw Error(
      ErrorKind::kUsage, fmt::format("unknown --format {}{}", name, Suggest(name, known)),
      fmt::format("the formats are {}; for another, use --query with file()", Join(known, ", ")));
}

std::string SerializeDetected(const Detected& detected) {
  nlohmann::json json = {{"format", detected.format}, {"compression", detected.compression}};
  if (detected.format.empty()) {
    json["text"] = SerializeTextFormat(detected.text);
    json["next_line"] = detected.next_line;
  } else {
    json["row_groups"] = detected.row_groups;
  }
  return json.dump();
}

Detected ParseDetected(std::string_view text) {
  const nlohmann::json json = nlohmann::json::parse(text);
  Detected detected{.format = json.value("format", ""),
                    .compression = json.value("compression", ""),
                    .row_groups = json.value("row_groups", false),
                    .next_line = json.value<uint64_t>("next_line", 1)};
  if (detected.format.empty()) detected.text = ParseTextFormat(json.value("text", ""));
  return detected;
}

std::string Describe(const Detected& detected) {
  const std::string format = detected.format.empty() ? Describe(detected.text) : detected.format;
  return detected.compression.empty() ? format : detected.compression + ", " + format;
}

}  // namespace partload::format
