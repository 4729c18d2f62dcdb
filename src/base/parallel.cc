#include "base/parallel.h"

#include <algorithm>
#include <atomic>
#include <exception>
#include <thread>
#include <vector>

#include "base/interrupt.h"

namespace partload {

void InParallel(size_t count, const std::function<void(size_t)>& task, size_t threads) {
  std::vector<std::exception_ptr> failures(count);
  std::atomic<size_t> next = 0;
  Cancellation& job = Cancellation::OfThisThread();
  const auto work = [&] {
    const CancellationScope scope(job);
    for (size_t i = next++; i < count; i = next++) {
      try {
        task(i);
      } catch (...) {
        failures[i] = std::current_exception();
      }
    }
  };
  {
    std::vector<std::jthread> others;
    for (size_t i = 1; i < std::min(count, threads); ++i) others.emplace_back(work);
    work();
  }
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
}

}  // namespace partload
