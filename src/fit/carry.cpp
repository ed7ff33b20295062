#include "fit/carry.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "engine/parallel.h"
#include "vm/registers.h"

namespace mcerror {
namespace {

constexpr std::size_t kBlock = kNarrowBlock;

// A lane is one sample of one row.
struct Scratch {
  Registers registers;
  std::vector<double> block;  // each column of the table, by lane
  std::vector<double> ends;   // the results, by lane and then by column
};

// Carries `used` lanes, from the lane `first` of the table, and appends their results.
void carry_block(const Kernels& kernels, const Carry& carry, std::size_t first, std::size_t used,
                 std::size_t width, Scratch& scratch) {
  const Stage& stage = carry.program.rows;
  const Designs& designs = carry.designs;
  const std::size_t columns = carry.table.columns.size();
  const auto lanes = static_cast<std::size_t>(whole_groups(static_cast<int>(used)));
  std::array<std::size_t, kBlock> draws{};
  for (std::size_t lane = 0; lane < lanes; ++lane) {
    const std::size_t place = first + std::min(lane, used - 1);
    const std::size_t row = place / designs.samples;
    for (std::size_t k = 0; k < columns; ++k) {
      scratch.block[k * kBlock + lane] = carry.table.columns[k][row];
    }
    if (designs.of_row.empty()) continue;
    draws[lane] = designs.of_row[row] * designs.samples + place % designs.samples;
  }
  const std::size_t substeps = carry.slots.size();
  for (std::size_t substep = 0; substep < substeps; ++substep) {
    for (std::size_t k = 0; k < carry.sources.size(); ++k) {
      double* input = scratch.registers[k];
      if (carry.sources[k] < columns) {
        std::copy_n(&scratch.block[carry.sources[k] * kBlock], lanes, input);
        continue;
      }
      const std::size_t layer = (carry.sources[k] - columns) * substeps + substep;
      const double* normals = designs.normals + layer * designs.count * designs.samples;
      for (std::size_t lane = 0; lane < lanes; ++lane) input[lane] = normals[draws[lane]];
    }
    kernels.run(stage.sections.front(), scratch.registers,
                {carry.slots[substep].data(), carry.program.table}, static_cast<int>(used));
    for (std::size_t k = 0; k < stage.outputs.front().size(); ++k) {
      std::copy_n(scratch.registers[stage.outputs.front()[k]], lanes, &scratch.block[k * kBlock]);
    }
  }
  for (std::size_t lane = 0; lane < used; ++lane) {
    for (std::size_t k = 0; k < width; ++k) {
      scratch.ends.push_back(scratch.block[k * kBlock + lane]);
    }
  }
}

// Puts the logarithm of the samples' mean weight, with its derivatives, in place of the first.
void average(double* ends, std::size_t samples, std::size_t width) {
  double highest = -std::numeric_limits<double>::infinity();
  for (double* end = ends; end != ends + samples * width; end += width) {
    if (!std::all_of(end, end + width, [](double x) { return std::isfinite(x); })) {
      std::fill_n(end, width - 1, 0.0);
      end[width - 1] = -std::numeric_limits<double>::infinity();
    }
    highest = std::max(highest, end[width - 1]);
  }
  double total = 0;
  for (std::size_t sample = 0; sample < samples; ++sample) {
    const double* end = ends + sample * width;
    const double weight = std::exp(end[width - 1] - highest);
    total += weight;
    for (std::size_t k = 0; k + 1 < width; ++k) {
      ends[k] = (sample == 0 ? 0 : ends[k]) + weight * end[k];
    }
  }
  for (std::size_t k = 0; k + 1 < width; ++k) ends[k] /= total;
  ends[width - 1] = highest + std::log(total / static_cast<double>(samples));
}

}  // namespace

void carry_rows(const Context& context, const Carry& carry, std::size_t width, double* out) {
  const auto rows = static_cast<std::size_t>(carry.table.rows);
  const std::size_t samples = carry.designs.samples;
  const std::size_t batch = std::max<std::size_t>(4 * kBlock / samples, 1);
  const Scratch prototype{Registers(carry.program.rows.registers, kNarrowBlock),
                          std::vector<double>(carry.table.columns.size() * kBlock),
                          {}};
  const auto task = [&](Scratch& scratch, std::int64_t index) {
    const std::size_t first = static_cast<std::size_t>(index) * batch;
    const std::size_t last = std::min(first + batch, rows);
    scratch.ends.clear();
    for (std::size_t lane = first * samples; lane < last * samples; lane += kBlock) {
      const std::size_t used = std::min(kBlock, last * samples - lane);
      carry_block(context.kernels, carry, lane, used, width, scratch);
    }
    for (std::size_t row = first; row < last; ++row) {
      double* ends = &scratch.ends[(row - first) * samples * width];
      if (samples > 1) average(ends, samples, width);
      for (std::size_t k = 0; k < width; ++k) out[k * rows + row] = ends[k];
    }
    return 0;
  };
  const auto tasks = static_cast<std::int64_t>((rows + batch - 1) / batch);
  run_in_order(context, tasks, tasks, prototype, task, [](int) {});
}

}  // namespace mcerror
