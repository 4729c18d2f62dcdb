// Parquet's runs of small numbers: each is one number repeated, or several packed into their bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>

namespace partload::format {

// Its bytes have kPagePadding behind them, and outlive it.
class RunReader {
 public:
  RunReader() = default;
  // A number has up to 32 bits.
  RunReader(std::string_view runs, int width) : rest_(runs), width_(width) {}
  // For single bits, packed without a run's header.
  static RunReader OfBits(std::string_view bits);

  // False if the runs end first.
  bool Read(std::span<uint32_t> numbers);
  // Passes over `count` numbers if they lie in one run that repeats `number`.
  bool SkipRepeats(uint32_t number, size_t count);

 private:
  bool StartRun();

  std::string_view rest_;
  int width_ = 0;
  uint64_t left_ = 0;             // In the current run.
  const char* packed_ = nullptr;  // Null in a run of repeats.
  uint64_t bit_ = 0;
  uint32_t repeated_ = 0;
};

}  // namespace partload::format
