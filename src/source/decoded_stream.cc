#include "source/decoded_stream.h"

#include <exception>
#include <thread>
#include <utility>

#include "base/queue.h"
#include "base/units.h"
#include "source/decompress.h"

namespace partload::source {
namespace {

class CountingStream : public ByteStream {
 public:
  CountingStream(std::unique_ptr<ByteStream> stream, std::atomic<uint64_t>& count)
      : stream_(std::move(stream)), count_(count) {}

  size_t Read(char* buffer, size_t size) override {
    const size_t count = stream_->Read(buffer, size);
    count_ += count;
    return count;
  }

 private:
  std::unique_ptr<ByteStream> stream_;
  std::atomic<uint64_t>& count_;
};

// A fixed set of buffers goes round between the two threads.
class ReadAheadStream : public ByteStream {
 public:
  ReadAheadStream(ByteStream& input, const Source& source) : source_(source) {
    for (size_t i = 0; i < kBuffers; ++i) empty_.Push({});
    thread_ = std::thread([this, &input] { Fill(input); });
  }

  ~ReadAheadStream() override {
    empty_.Close();
    full_.Close();
    if (!ended_) source_.Cancel();
    thread_.join();
  }

  size_t Read(char* buffer, size_t size) override {
    while (used_ == current_.size()) {
      std::optional<std::string> next = full_.Pop();
      if (!next) {
        ended_ = true;
        if (failure_) std::rethrow_exception(failure_);
        return 0;
      }
      empty_.Push(std::exchange(current_, std::move(*next)));
      used_ = 0;
    }
    const size_t count = current_.copy(buffer, size, used_);
    used_ += count;
    return count;
  }

 private:
  static constexpr size_t kBuffers = 8;
  static constexpr size_t kBufferBytes = kMiB;

  void Fill(ByteStream& input) {
    try {
      while (std::optional<std::string> buffer = empty_.Pop()) {
        buffer->resize(kBufferBytes);
        buffer->resize(ReadFully(input, buffer->data(), buffer->size()));
        if (buffer->empty() || !full_.Push(std::move(*buffer))) break;
      }
    } catch (...) {
      failure_ = std::current_exception();
    }
    full_.Close();
  }

  const Source& source_;
  Queue<std::string> empty_{kBuffers + 1};
  Queue<std::string> full_{kBuffers + 1};
  std::exception_ptr failure_;  // Set before full_ is closed.
  std::string current_;
  size_t used_ = 0;
  bool ended_ = false;
  std::thread thread_;
};

}  // namespace

DecodedStream::DecodedStream(const Source& source, uint64_t begin, uint64_t end, bool overlap)
    : source_(source),
      counted_(std::make_unique<CountingStream>(source.Open(begin, end), stored_bytes_)),
      stored_(*counted_) {
  ByteStream* stream = &stored_;
  if (begin == 0) compression_ = CompressionOf(stored_.Peek(kCompressionMagicBytes));
  if (!compression_.empty()) {
    decompressed_ = Decompress(compression_, stored_);
    stream = decompressed_.get();
  }
  // A compressed file that was uploaded with `Content-Encoding: gzip` has two layers.
  if (compression_ == "gzip") {
    inner_ = std::make_unique<PeekStream>(*stream);
    const std::string inner = CompressionOf(inner_->Peek(kCompressionMagicBytes));
    if (!inner.empty()) inner_decompressed_ = Decompress(inner, *inner_);
    stream = inner.empty() ? inner_.get() : inner_decompressed_.get();
  }
  const bool small = source.seekable() && std::min(end, source.size()) - begin < kMiB;
  const bool waits = !compression_.empty() || (source.seekable() && source.file() == nullptr);
  if (overlap && waits && !small) {
    ahead_ = std::make_unique<ReadAheadStream>(*stream, source);
    stream = ahead_.get();
  }
  decoded_ = std::make_unique<PeekStream>(*stream);
}

DecodedStream::~DecodedStream() = default;

}  // namespace partload::source
