#include "engine/events.h"

namespace mcerror {

EventLoop::EventLoop(const Stage& stage, const Code& event, const Code& resume, int width)
    : event_(event),
      resume_(resume),
      clock_(stage.clock),
      packed_(event.empty() ? 0 : stage.registers, width),
      busy_(packed_) {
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

std::int64_t EventLoop::run(const Kernels& kernels, Registers& registers,
                            const Constants& constants, int used, double limit) {
  if (event_.empty()) return 0;
  count_ = kernels.find(registers[clock_], limit, true, used, home_.data());
  for (const int r : taken_) {
    for (int i = 0; i < count_; ++i) packed_[r][i] = registers[r][home_[i]];
  }
  if (count_ == 0) return 0;
  kernels.run(event_, packed_, constants, count_);

  // Where jumps are rare, one round is nearly always all. Lanes with more go to a second pack.
  int active = kernels.find(packed_[clock_], limit, true, count_, slot_.data());
  for (const int r : taken_) {
    for (int i = 0; i < active; ++i) busy_[r][i] = packed_[r][slot_[i]];
  }
  std::int64_t rounds = 1;
  while (active > 0) {
    if (++rounds > kMaxEvents) throw TooManyEvents();
    kernels.run(event_, busy_, constants, active);
    const int done = kernels.find(busy_[clock_], limit, false, active, done_.data());
    for (const int r : returned_) {
      for (int k = 0; k < done; ++k) packed_[r][slot_[done_[k]]] = busy_[r][done_[k]];
    }
    if (done == active) break;
    // The last lanes fill the holes, from the highest hole down.
    for (int k = done - 1; k >= 0; --k) {
      --active;
      slot_[done_[k]] = slot_[active];
      for (const int r : taken_) busy_[r][done_[k]] = busy_[r][active];
    }
  }
  return rounds;
}

void EventLoop::resume(const Kernels& kernels, Registers& registers, const Constants& constants) {
  if (count_ == 0) return;
  kernels.run(resume_, packed_, constants, count_);
  for (const int r : returned_) {
    for (int i = 0; i < count_; ++i) registers[r][home_[i]] = packed_[r][i];
  }
  count_ = 0;
}

}  // namespace mcerror
