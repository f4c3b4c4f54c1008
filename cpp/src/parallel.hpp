// A small thread pool of our own: OpenMP runtimes do not survive fork, and clash with each other.
#pragma once

#include <functional>

#include "arpal/rows.hpp"

namespace arpal {

constexpr Index ceil_div(Index size, Index step) { return (size + step - 1) / step; }
constexpr Index round_up(Index size, Index step) { return ceil_div(size, step) * step; }

/// An upper bound on the `worker` numbers that parallel_for passes.
int n_workers(int n_threads);

/// Runs task(index, worker) for each index below n_tasks, in no fixed order. The first exception
/// cancels the rest and is rethrown. A call made while the pool is busy runs on its own thread.
void parallel_for(Index n_tasks, int n_threads, const std::function<void(Index, int)>& task);

/// Throws if the running call was interrupted. Called between tasks; long tasks call it too.
void checkpoint();

}  // namespace arpal
