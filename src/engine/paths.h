// Runs a program along simulated paths, with a path in each lane.
#pragma once

#include <cstdint>
#include <vector>

#include "engine/context.h"
#include "engine/moments.h"
#include "engine/rows.h"

namespace mcerror {

// Which lanes a section runs on: all; each once for every event that is due by the row's time; or
// those that had such events, which then rejoin the rest.
enum class Lanes : int { all, due, resumed };

// One entry of a path's schedule.
struct Action {
  int section;
  int row;   // of the time table, whose outputs the section reads as slots
  int span;  // steps of Brownian motion to draw first
  Lanes lanes;
};

// The input registers of a path are its random key, then each Brownian motion's increment.
struct PathJob {
  std::vector<Action> schedule;
  Table times;
  std::vector<double> ends;   // the time at each of the table's rows
  std::vector<double> steps;  // the lengths of the finest grid's steps
  double events = 0;          // about how many a path has, which sets how many get Sobol points
  bool sobol = false;
  std::uint64_t seed = 0;
  std::int64_t first = 0;  // the first path's number, a multiple of kLanes
  std::int64_t paths = 0;
};

// How many numbers a path gives: each section's outputs, each time that it runs.
std::size_t emitted(const Program& program, const PathJob& job);

// The moments of each of those numbers. If `kept` is not null, they are written there instead,
// as a matrix with a row for each path.
std::vector<Moments> run_paths(const Context& context, const Program& program,
                               const double* parameters, const PathJob& job, double* kept);

}  // namespace mcerror
