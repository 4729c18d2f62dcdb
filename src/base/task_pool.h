#pragma once

#include <future>
#include <thread>
#include <type_traits>
#include <utility>
#include <vector>

#include "base/queue.h"

namespace partload {

// Starts tasks in order, on a fixed number of threads. Its destructor waits for all of them, so it
// must be declared after whatever they use.
class TaskPool {
 public:
  // With `most_waiting` tasks not yet started, Run() waits.
  TaskPool(size_t threads, size_t most_waiting) : tasks_(most_waiting) {
    threads_.reserve(threads);
    for (size_t i = 0; i < threads; ++i) {
      threads_.emplace_back([this](const std::stop_token& stop) {
        const std::stop_callback close(stop, [this] { tasks_.Close(); });
        while (auto task = tasks_.Pop()) (*task)();
      });
    }
  }

  template <typename Task>
  std::future<std::invoke_result_t<Task>> Run(Task task) {
    std::packaged_task<std::invoke_result_t<Task>()> packaged(std::move(task));
    auto result = packaged.get_future();
    tasks_.Push(std::packaged_task<void()>(std::move(packaged)));
    return result;
  }

 private:
  Queue<std::packaged_task<void()>> tasks_;
  std::vector<std::jthread> threads_;
};

}  // namespace partload
