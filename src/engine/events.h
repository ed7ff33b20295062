// Runs a section again and again on the lanes whose next event is due.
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

// Lanes that are due are packed side by side, and each leaves as soon as it is no longer due, so
// that the work follows the number of events and not the busiest lane.
class EventLoop {
 public:
  EventLoop(const Stage& stage, const Code& code);

  // Repeats the code on each of the first `used` lanes until its clock has reached `limit`.
  // Returns how many rounds that took.
  std::int64_t run(const Kernels& kernels, Register* registers, const Constants& constants,
                   int used, double limit);

 private:
  const Code& code_;
  int clock_;
  std::vector<int> taken_;     // the registers that a lane brings along
  std::vector<int> returned_;  // those of them that the code changes
  std::vector<Register> packed_;
};

}  // namespace mcerror
