// Runs the jumps that fall within a step, on just the lanes that have any.
#pragma once

#include <cstdint>
#include <stdexcept>
#include <vector>

#include "vm/kernels.h"

namespace mcerror {

constexpr std::int64_t kMaxEvents = 2000000;

struct TooManyEvents : std::runtime_error {
  TooManyEvents() : std::runtime_error("A path has too many jumps.") {}
};

// Lanes that are due are packed side by side, and each drops out as soon as it is no longer due, so
// that the work follows the number of events. The other lanes take the step as if nothing jumped.
class EventLoop {
 public:
  EventLoop(const Stage& stage, const Code& event, const Code& resume, int width);

  // Copies out those of the first `used` lanes whose clock is below `limit`, and repeats the event
  // on each until it is not. Returns how many rounds that took.
  std::int64_t run(const Kernels& kernels, Registers& registers, const Constants& constants,
                   int used, double limit);

  // Finishes the step for those lanes, and puts them back.
  void resume(const Kernels& kernels, Registers& registers, const Constants& constants);

 private:
  const Code& event_;
  const Code& resume_;
  int clock_;
  std::vector<int> taken_;     // the registers that a lane brings along
  std::vector<int> returned_;  // those of them that the two sections change
  Registers packed_;
  Registers busy_;
  int count_ = 0;
  std::array<int, kLanes + 1> home_{};  // each packed lane's place in the block
  std::array<int, kLanes + 1> slot_{};  // each busy lane's place among the packed
  std::array<int, kLanes + 1> done_{};
};

}  // namespace mcerror
