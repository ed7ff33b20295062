// Runs numbered tasks on threads, and hands their results over in order.
#pragma once

#include <RcppParallel.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <exception>
#include <vector>

#include "engine/context.h"

namespace mcerror {

template <typename Body>
struct Workers : RcppParallel::Worker {
  explicit Workers(const Body& work) : body(work) {}
  void operator()(std::size_t begin, std::size_t end) override {
    for (std::size_t worker = begin; worker < end; ++worker) body(worker);
  }
  const Body& body;
};

// Calls `task(scratch, i)` for each i below `tasks`, where `scratch` is a copy of `prototype` that
// no other thread is using, and then `merge(result)` on the main thread in the order of i.
// Floating-point addition is not associative, so that order is what makes the result the same for
// any number of threads. Each thread may have `waiting` results that are not merged yet.
template <typename Scratch, typename Task, typename Merge>
void run_in_order(const Context& context, std::int64_t tasks, std::int64_t waiting,
                  const Scratch& prototype, const Task& task, const Merge& merge) {
  using Clock = std::chrono::steady_clock;
  const auto threads = std::clamp<std::int64_t>(tasks, 1, context.threads);
  std::vector<Scratch> scratch(threads, prototype);
  std::vector<std::exception_ptr> failures(threads);
  std::vector<decltype(task(scratch[0], 0))> results(std::min(tasks, waiting * threads));

  for (std::int64_t done = 0; done < tasks;) {
    // A batch ends when its results fill the buffer, or when it is time to look for Ctrl-C.
    const auto deadline = Clock::now() + std::chrono::milliseconds(100);
    const auto size = std::min(static_cast<std::int64_t>(results.size()), tasks - done);
    std::atomic<std::int64_t> next{0};
    const auto work = [&](std::size_t worker) {
      try {
        for (std::int64_t i = next++; i < size; i = next++) {
          results[i] = task(scratch[worker], done + i);
          if (Clock::now() > deadline) break;
        }
      } catch (...) {
        failures[worker] = std::current_exception();
      }
    };
    if (threads == 1) {
      work(0);
    } else {
      Workers workers(work);
      RcppParallel::parallelFor(0, threads, workers, 1, static_cast<int>(threads));
    }
    for (const std::exception_ptr& failure : failures) {
      if (failure) std::rethrow_exception(failure);
    }
    const std::int64_t finished = std::min(next.load(), size);
    for (std::int64_t i = 0; i < finished; ++i) merge(results[i]);
    done += finished;
    if (done < tasks) context.pause(static_cast<double>(done) / static_cast<double>(tasks));
  }
}

}  // namespace mcerror
