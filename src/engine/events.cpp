#include "engine/events.h"

#include <algorithm>

namespace mcerror {

EventLoop::EventLoop(const Stage& stage, const Code& code)
    : code_(code), clock_(stage.clock), packed_(code.empty() ? 0 : stage.registers) {
  std::vector<bool> read(stage.registers, false);
  std::vector<bool> written(stage.registers, false);
  for (const Instruction& instruction : code) {
    for (int k = 0; k < kOps[static_cast<int>(instruction.op)].operands; ++k) {
      if (instruction.operands[k] >= 0) read[instruction.operands[k]] = true;
    }
    written[instruction.target] = true;
  }
  for (int r = 0; r < stage.carried; ++r) {
    if (read[r] || written[r] || r == clock_) taken_.push_back(r);
    if (written[r]) returned_.push_back(r);
  }
}

std::int64_t EventLoop::run(const Kernels& kernels, Register* registers, const Constants& constants,
                            int used, double limit) {
  std::array<int, kLanes> home;   // each packed lane's place in `registers`
  std::array<int, kLanes> found;  // NOLINT(*-member-init): written before it is read
  int active = kernels.find(registers[clock_].lanes.data(), limit, true, used, home.data());
  if (active == 0 || code_.empty()) return 0;
  for (const int r : taken_) {
    for (int i = 0; i < active; ++i) packed_[r].lanes[i] = registers[r].lanes[home[i]];
  }
  for (std::int64_t round = 1; round <= kMaxEvents; ++round) {
    kernels.run(code_, packed_.data(), constants, active);
    const int done = kernels.find(packed_[clock_].lanes.data(), limit, false, active, found.data());
    for (const int r : returned_) {
      for (int k = 0; k < done; ++k)
        registers[r].lanes[home[found[k]]] = packed_[r].lanes[found[k]];
    }
    if (done == active) return round;
    // The last lanes fill the holes, from the highest hole down.
    for (int k = done - 1; k >= 0; --k) {
      --active;
      home[found[k]] = home[active];
      for (const int r : taken_) packed_[r].lanes[found[k]] = packed_[r].lanes[active];
    }
  }
  throw TooManyEvents();
}

}  // namespace mcerror
