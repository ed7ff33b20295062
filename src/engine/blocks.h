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
  // Merging an output's moments costs about as much as a block's work on it.
  const std::int64_t span =
      width * std::max<std::int64_t>(1 + 2000 / (cost + 10), outputs > 64 ? 16 : 1);
  // The results that wait for a thread's next merge fill about 8 MB at most.
  const auto waiting =
      std::clamp<std::int64_t>(16384 / static_cast<std::int64_t>(outputs + 1), 2, 256);
  std::vector<Moments> total(outputs);
  run_in_order(
      context, (count + span - 1) / span, waiting, prototype,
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
