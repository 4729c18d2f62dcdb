#include "format/batch/cut.h"

#include <algorithm>
#include <cctype>
#include <deque>
#include <map>
#include <set>

#include "base/interrupt.h"
#include "base/parallel.h"
#include "format/batch/probe.h"
#include "format/batch/transforms.h"
#include "format/target.h"

namespace partload::format {
namespace {

constexpr size_t kMostSlices = 16384;  // A batch travels as one message.
constexpr size_t kProbeWindow = 64;
constexpr uint64_t kSmallInput = kMiB;
constexpr uint64_t kSmallestShare = 8 * kMiB;  // Less is not worth a worker, or a part.

uint64_t DivideUp(uint64_t a, uint64_t b) { return (a + b - 1) / b; }

// ".csv.gz"
std::string EndingOf(const Input& input) {
  const std::string name = input.label.substr(input.label.rfind('/') + 1);
  const size_t last = name.rfind('.');
  if (last == std::string::npos || last == 0) return "";
  const size_t before = name.rfind('.', last - 1);
  const bool word =
      before != std::string::npos && std::all_of(name.begin() + before + 1, name.begin() + last,
                                                 [](unsigned char c) { return std::isalpha(c); });
  return name.substr(word ? before : last);
}

// How some inputs expand when they are decoded.
struct Expansion {
  uint64_t inputs = 0;
  uint64_t stored_bytes = 0;
  uint64_t decoded_bytes = 0;

  void Add(const Probe& probe) {
    ++inputs;
    stored_bytes += probe.input.size;
    decoded_bytes += probe.decoded_bytes;
  }

  uint64_t Of(uint64_t bytes) const {
    if (stored_bytes == 0) return bytes;
    return static_cast<uint64_t>(static_cast<double>(bytes) * static_cast<double>(decoded_bytes) /
                                 static_cast<double>(stored_bytes));
  }
};

class EvenBatcher : public Batcher {
 public:
  EvenBatcher(const Recipe& recipe, const Secrets& secrets, std::vector<Input> inputs,
              CutOptions options)
      : secrets_(secrets),
        target_(DetectionTarget(recipe)),
        options_(std::move(options)),
        batch_bytes_(options_.batch_bytes) {
    PARTLOAD_CHECK(options_.batch_bytes > 0 && options_.workers > 0);
    for (const Slice& slice : options_.done) done_[slice.input.name] = &slice;
    for (Input& input : inputs) {
      const Slice* done = DoneOf(input);
      if (done != nullptr && done->last) continue;
      if (done != nullptr &&
          (done->input.size != input.size || done->input.version != input.version)) {
        throw source::InputChanged(input.label);
      }
      unprobed_bytes_ += input.size;
      unprobed_.push_back(std::move(input));
    }
  }

  std::optional<Batch> Next() override {
    if (!HasInput()) return std::nullopt;
    if (probed_.front().input.ranged && options_.cut_ranges) return Batch{.slices = {TakeRange()}};
    const uint64_t aim = NextAim();
    const uint64_t slack = aim / 32;
    Batch batch;
    uint64_t filled = 0;
    while (filled < aim && batch.slices.size() < kMostSlices && HasInput()) {
      const Probe& probe = probed_.front();
      const bool first = batch.slices.empty();
      const uint64_t room = aim - filled;
      const uint64_t left = FrontBytes();
      // A batch can be staged again only if all of it can be read again.
      const bool alone = !probe.input.repeatable || probe.input.ranged;
      const bool fits = left <= room + slack;
      if (!first && (alone || (!fits && room < (probe.splittable ? slack : left)))) break;
      const bool whole = fits || !probe.splittable;
      batch.slices.push_back(whole ? TakeRest() : TakeSome(room));
      filled += left;
      if (alone || !whole) break;
    }
    return batch;
  }

  void Learn(const Batch& batch, uint64_t memory_percent) override {
    // A batch that overflows ends in small parts, so the aim leaves room for rows to vary.
    constexpr uint64_t kAimPercent = 88;
    constexpr uint64_t kLeastTellingPercent = 20;
    if (!options_.adapts || memory_percent < kLeastTellingPercent ||
        batch.slices.at(0).input.ranged)
      return;
    uint64_t stored = 0;
    for (const Slice& slice : batch.slices) stored += slice.bytes;
    if (stored == 0) return;
    const uint64_t fitting = std::clamp(seen_.Of(stored) * kAimPercent / memory_percent,
                                        options_.batch_bytes / 4 + 1, options_.batch_bytes * 4);
    // Counting the batches afresh for every small change would round up again and again.
    if (std::max(fitting, batch_bytes_) - std::min(fitting, batch_bytes_) < batch_bytes_ / 10)
      return;
    batch_bytes_ = fitting;
    batches_left_ = 0;
  }

 private:
  const Slice* DoneOf(const Input& input) const {
    const auto found = done_.find(input.name);
    return found == done_.end() ? nullptr : found->second;
  }

  bool HasInput() {
    if (probed_.empty()) ProbeSome();
    if (probed_.empty()) return false;
    const Input& input = probed_.front().input;
    if (!splitter_ && !input.ranged && DoneOf(input) != nullptr) StartSplitting();
    return true;
  }

  void ProbeSome() {
    ThrowIfInterrupted();
    if (unprobed_.empty()) return;
    std::vector<Probe> probes;
    probes.resize(std::min(kProbeWindow, unprobed_.size()));
    const bool remote = !unprobed_.front().name.starts_with('/');
    InParallel(
        probes.size(), [&](size_t i) { probes[i] = Look(unprobed_[i]); },
        remote ? 16 : std::min(options_.workers, 8));
    for (Probe& probe : probes) {
      unprobed_.pop_front();
      unprobed_bytes_ -= probe.input.size;
      seen_.Add(probe);
      if (!probe.detected.empty()) seen_by_ending_[EndingOf(probe.input)].Add(probe);
      if (!probe.description.empty() && told_.insert(probe.description).second &&
          options_.detected) {
        options_.detected(probe.input.label + ": " + probe.description);
      }
      probed_.push_back(std::move(probe));
    }
  }

  // Once many of their kind have been seen, small files are opened only by their worker.
  Probe Look(const Input& input) const {
    const auto seen = seen_by_ending_.find(EndingOf(input));
    if (seen != seen_by_ending_.end() && seen->second.inputs >= kProbeWindow && input.size > 0 &&
        input.size < kSmallInput && DoneOf(input) == nullptr) {
      return {.input = input, .decoded_bytes = seen->second.Of(input.size)};
    }
    return ProbeInput(input, target_, secrets_, options_.patience);
  }

  uint64_t FrontBytes() const {
    return splitter_ ? splitter_->decoded_bytes_left() : probed_.front().decoded_bytes;
  }

  // Inputs that have not been probed are taken to expand as the others did.
  uint64_t BytesLeft() const {
    uint64_t bytes = FrontBytes();
    for (size_t i = 1; i < probed_.size(); ++i) bytes += probed_[i].decoded_bytes;
    return bytes + seen_.Of(unprobed_bytes_);
  }

  // Keeps to the number of batches first chosen, unless the estimate proves wrong.
  uint64_t NextAim() {
    const uint64_t bytes = std::max<uint64_t>(BytesLeft(), 1);
    if (multiple_ == 0) {
      multiple_ = std::clamp<uint64_t>(bytes / kSmallestShare, 1, options_.workers);
    }
    const uint64_t full = DivideUp(bytes, batch_bytes_);
    const uint64_t least = DivideUp(bytes, batch_bytes_ + batch_bytes_ / 16);
    if (batches_left_ < least || batches_left_ > full + multiple_) {
      batches_left_ = DivideUp(full, multiple_) * multiple_;
    }
    const uint64_t count = batches_left_--;
    return count == 1 ? std::max(bytes, batch_bytes_) : DivideUp(bytes, count);
  }

  void StartSplitting() {
    splitter_ =
        SplitInput(probed_.front(), DoneOf(probed_.front().input), secrets_, options_.patience);
  }

  Slice TakeSome(uint64_t decoded_bytes) {
    if (!splitter_) StartSplitting();
    Slice slice = splitter_->Next(decoded_bytes);
    if (slice.last) {
      splitter_.reset();
      probed_.pop_front();
    }
    return slice;
  }

  Slice TakeRange() {
    if (ranges_.empty()) {
      const Input& input = probed_.front().input;
      const Slice* done = DoneOf(input);
      ranges_ = options_.cut_ranges(
          {done != nullptr ? *done : Slice{input}, batch_bytes_, options_.workers});
      std::ranges::reverse(ranges_);
    }
    Slice slice = std::move(ranges_.back());
    ranges_.pop_back();
    if (slice.last) probed_.pop_front();
    return slice;
  }

  Slice TakeRest() {
    if (splitter_) return TakeSome(source::kToTheEnd);
    Probe probe = std::move(probed_.front());
    probed_.pop_front();
    const uint64_t size = probe.input.size;
    return {.input = std::move(probe.input),
            .end = size,
            .bytes = size,
            .detected = std::move(probe.detected)};
  }

  const Secrets& secrets_;
  const Target target_;
  const CutOptions options_;
  uint64_t batch_bytes_;
  std::map<std::string, const Slice*> done_;
  std::set<std::string> told_;

  std::deque<Input> unprobed_;
  std::deque<Probe> probed_;
  std::unique_ptr<Splitter> splitter_;  // Of probed_.front(), once part of that is cut.
  std::vector<Slice> ranges_;           // Likewise, if it is `ranged`. The next one is last.

  uint64_t unprobed_bytes_ = 0;
  Expansion seen_;
  std::map<std::string, Expansion> seen_by_ending_;
  uint64_t multiple_ = 0;
  uint64_t batches_left_ = 0;
};

}  // namespace

std::unique_ptr<Batcher> CutInputs(const Recipe& recipe, const Secrets& secrets,
                                   std::vector<Input> inputs, CutOptions options) {
  return std::make_unique<EvenBatcher>(recipe, secrets, std::move(inputs), std::move(options));
}

}  // namespace partload::format
