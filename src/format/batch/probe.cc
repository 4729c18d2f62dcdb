#include "format/batch/probe.h"

#include <fmt/core.h>

#include "base/units.h"
#include "format/files/formats.h"
#include "source/archive.h"
#include "source/inputs.h"

namespace partload::format {
namespace {

// The size of an input once it is decompressed.
uint64_t EstimatePlainBytes(const Input& input, source::DecodedStream& stream) {
  constexpr size_t kSampleBytes = kMiB;
  if (stream.compression().empty()) return input.size;
  const uint64_t sample = stream.bytes().Peek(kSampleBytes).size();
  return sample < kSampleBytes ? sample
                               : input.size / (stream.stored_bytes() + 1) * sample + sample;
}

// Its members are detected as they are read, so this looks only at the first.
Probe ProbeArchive(const Input& input, const source::Source& source, source::DecodedStream& stream,
                   const Target& target) {
  constexpr uint64_t kZipExpansion = 5;
  const std::string_view kind =
      source::ArchiveKindOf(stream.bytes().Peek(source::kArchiveMagicBytes));
  Probe probe{.input = input};
  probe.decoded_bytes = EstimatePlainBytes(input, stream) * (kind == "zip" ? kZipExpansion : 1);
  source::Archive archive(input, source, stream);
  archive.Next();
  try {
    source::DecodedStream member(archive, 0, source::kToTheEnd, false);
    const Detected detected = Detect(member, archive.member(), target);
    probe.description =
        fmt::format("{}{}{} archive, starting with {}", stream.compression(),
                    stream.compression().empty() ? "" : ", ", kind,
                    member.bytes().Peek(1).empty() ? "an empty file" : Describe(detected));
  } catch (const Error& error) {
    throw source::Labelled(error, archive.member().label);
  }
  return probe;
}

}  // namespace

Probe ProbeInput(const Input& input, const Target& target, const Secrets& secrets,
                 const Patience& patience) {
  Probe probe{.input = input};
  if (!input.repeatable || input.ranged) return probe;
  try {
    const std::unique_ptr<source::Source> source = source::OpenSource(input, secrets, patience);
    source::DecodedStream stream(*source, 0, source::kToTheEnd, false);
    if (source::IsArchive(stream)) return ProbeArchive(input, *source, stream, target);
    Detected detected = Detect(stream, input, target);
    const Format& format = FormatOf(detected);
    if (detected.compression.empty() && source->seekable()) {
      const Format::Extent extent = format.Measure(*source, detected);
      probe.decoded_bytes = extent.decoded_bytes;
      probe.splittable = extent.splittable;
    } else {
      probe.decoded_bytes = EstimatePlainBytes(input, stream) * format.traits().expansion;
    }
    probe.detected = SerializeDetected(detected);
    if (!stream.bytes().Peek(1).empty()) probe.description = Describe(detected);
    return probe;
  } catch (const Error& error) {
    throw error.kind() == ErrorKind::kBadInput ? source::Labelled(error, input.label) : error;
  }
}

std::unique_ptr<Splitter> SplitInput(const Probe& probe, const Slice* done, const Secrets& secrets,
                                     const Patience& patience) {
  std::unique_ptr<source::Source> source = source::OpenSource(probe.input, secrets, patience);
  // What an earlier run detected stands, so that all the slices are read in the same way.
  const Detected detected = ParseDetected(done != nullptr ? done->detected : probe.detected);
  const uint64_t begin = done != nullptr ? done->end : 0;
  return FormatOf(detected).Split(probe.input, detected, begin, std::move(source));
}

}  // namespace partload::format
