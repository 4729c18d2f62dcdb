#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

namespace partload {

// Lends objects to threads. It makes one only when all that it has are lent.
template <typename T>
class Pool {
 public:
  // Is told how many were made before.
  using Maker = std::function<std::unique_ptr<T>(size_t)>;
  // Gives the object back when it ends, which must be before the pool does.
  using Loan = std::unique_ptr<T, std::function<void(T*)>>;

  explicit Pool(Maker make) : make_(std::move(make)) {}

  Loan Borrow() {
    const auto give_back = [this](T* object) {
      const std::lock_guard lock(mutex_);
      idle_.emplace_back(object);
    };
    std::unique_lock lock(mutex_);
    if (idle_.empty()) {
      const size_t number = made_++;
      lock.unlock();
      return {make_(number).release(), give_back};
    }
    Loan loan(idle_.back().release(), give_back);
    idle_.pop_back();
    return loan;
  }

 private:
  const Maker make_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<T>> idle_;
  size_t made_ = 0;
};

}  // namespace partload
