// The loop over blocks of lanes that rows and paths share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "engine/moments.h"
#include "engine/parallel.h"

namespace mcerror {

// Calls `block(scratch, first, used, moments)` on each block of `width` out of `count` lanes, and
// returns the merged moments. `cost` is about the instructions that a block runs; it sets how many
// blocks make a task that is worth handing to a thread.
template <typename Scratch, typename Block>
std::vector<Moments> run_blocks(const Context& context, std::int64_t count, int width,
                                std::int64_t cost, std::size_t outputs, const Scratch& prototype,
                                const Block& block) {
  const std::int64_t span = width * (1 + 2000 / (cost + 10));
  std::vector<Moments> total(outputs);
  run_in_order(
      context, (count + span - 1) / span, prototype,
      [&](Scratch& scratch, std::int64_t task) {
        std::vector<Moments> moments(outputs);
        const std::int64_t end = std::min(count, (task + 1) * span);
        for (std::int64_t first = task * span; first < end; first += width) {
          block(scratch, first, static_cast<int>(std::min<std::int64_t>(width, end - first)),
                moments);
        }
        return moments;
      },
      [&](const std::vector<Moments>& moments) {
        for (std::size_t k = 0; k < outputs; ++k) total[k].merge(moments[k]);
      });
  return total;
}

}  // namespace mcerror
