#include "engine/events.h"

namespace mcerror {

EventLoop::EventLoop(const Stage& stage, const Code& event, const Code& resume)
    : event_(event),
      resume_(resume),
      clock_(stage.clock),
      packed_(event.empty() ? 0 : stage.registers),
      busy_(packed_.size()) {
  std::vector<bool> read(stage.registers, false);
  std::vector<bool> written(stage.registers, false);
  for (const Code* code : {&event, &resume}) {
    for (const Instruction& instruction : *code) {
      for (int k = 0; k < kOps[static_cast<int>(instruction.op)].operands; ++k) {
        if (instruction.operands[k] >= 0) read[instruction.operands[k]] = true;
      }
      written[instruction.target] = true;
    }
  }
  for (int r = 0; r < stage.carried; ++r) {
    if (read[r] || written[r] || r == clock_) taken_.push_back(r);
    if (written[r]) returned_.push_back(r);
  }
}

std::int64_t EventLoop::run(const Kernels& kernels, const Register* registers,
                            const Constants& constants, int used, double limit) {
  if (event_.empty()) return 0;
  count_ = kernels.find(registers[clock_].lanes.data(), limit, true, used, home_.data());
  for (const int r : taken_) {
    for (int i = 0; i < count_; ++i) packed_[r].lanes[i] = registers[r].lanes[home_[i]];
  }
  if (count_ == 0) return 0;
  kernels.run(event_, packed_.data(), constants, count_);

  // Where jumps are rare, one round is nearly always all. Lanes with more go to a second pack.
  int active = kernels.find(packed_[clock_].lanes.data(), limit, true, count_, slot_.data());
  for (const int r : taken_) {
    for (int i = 0; i < active; ++i) busy_[r].lanes[i] = packed_[r].lanes[slot_[i]];
  }
  std::int64_t rounds = 1;
  while (active > 0) {
    if (++rounds > kMaxEvents) throw TooManyEvents();
    kernels.run(event_, busy_.data(), constants, active);
    const int done = kernels.find(busy_[clock_].lanes.data(), limit, false, active, done_.data());
    for (const int r : returned_) {
      for (int k = 0; k < done; ++k) packed_[r].lanes[slot_[done_[k]]] = busy_[r].lanes[done_[k]];
    }
    if (done == active) break;
    // The last lanes fill the holes, from the highest hole down.
    for (int k = done - 1; k >= 0; --k) {
      --active;
      slot_[done_[k]] = slot_[active];
      for (const int r : taken_) busy_[r].lanes[done_[k]] = busy_[r].lanes[active];
    }
  }
  return rounds;
}

void EventLoop::resume(const Kernels& kernels, Register* registers, const Constants& constants) {
  if (count_ == 0) return;
  kernels.run(resume_, packed_.data(), constants, count_);
  for (const int r : returned_) {
    for (int i = 0; i < count_; ++i) registers[r].lanes[home_[i]] = packed_[r].lanes[i];
  }
  count_ = 0;
}

}  // namespace mcerror
