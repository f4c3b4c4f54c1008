#include "parallel.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <system_error>
#include <thread>

#include "arpal/runtime.hpp"

namespace arpal {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

constexpr int kMaxThreads = 256;
// Long enough to bridge the Python between two calls of a round; waking a thread costs more.
constexpr auto kSpinTime = 400us;

std::atomic<void (*)()> interrupt_hook{nullptr};

struct Cancelled : std::exception {};

struct Job {
  const std::function<void(Index, int)>& task;
  Index n_tasks;
  int n_workers;
  std::atomic<Index> next_task{0};
  std::atomic<int> n_helpers{0};
  std::atomic<bool> cancelled{false};
  std::exception_ptr error{};

  template <class Function>
  void guard(const Function& function) {
    try {
      function();
    } catch (...) {
      if (!cancelled.exchange(true)) error = std::current_exception();
    }
  }

  void work(int worker);
};

thread_local const Job* current_job = nullptr;
thread_local bool is_helper = false;

void Job::work(int worker) {
  current_job = this;
  guard([&] {
    for (Index index = next_task++; index < n_tasks; index = next_task++) {
      checkpoint();
      task(index, worker);
    }
  });
  current_job = nullptr;
}

template <class Condition>
bool spin_until(const Condition& condition) {
  const auto deadline = Clock::now() + kSpinTime;
  while (!condition()) {
    if (Clock::now() > deadline) return false;
    std::this_thread::yield();
  }
  return true;
}

class Pool {
 public:
  /// False if another call has the pool.
  bool try_run(Job& job) {
    if (busy_.exchange(true)) return false;
    publish(job);
    job.work(0);
    finish(job);
    busy_ = false;
    return true;
  }

 private:
  void publish(Job& job) {
    const std::scoped_lock lock(mutex_);
    try {
      for (; n_threads_ < job.n_workers; ++n_threads_) {
        std::thread(&Pool::serve, this, n_threads_).detach();
      }
    } catch (const std::system_error&) {
      job.n_workers = n_threads_;  // The system has no more threads to give.
    }
    job_ = &job;
    ++generation_;
    work_ready_.notify_all();
  }

  // Waits only for helpers that joined, so one that the system has not scheduled delays nothing.
  void finish(Job& job) {
    std::unique_lock lock(mutex_);
    job_ = nullptr;
    lock.unlock();
    const auto done = [&] { return job.n_helpers == 0; };
    if (spin_until(done)) return;
    for (lock.lock(); !work_done_.wait_for(lock, 20ms, done); lock.lock()) {
      lock.unlock();
      job.guard(checkpoint);
    }
  }

  [[noreturn]] void serve(int worker) {
    is_helper = true;
    std::uint64_t seen = 0;
    const auto has_news = [&] { return generation_ != seen; };
    for (bool wanted = true;;) {
      if (wanted) spin_until(has_news);
      std::unique_lock lock(mutex_);
      work_ready_.wait(lock, has_news);
      seen = generation_;
      Job* job = job_;
      wanted = job == nullptr || worker < job->n_workers;
      if (job == nullptr || !wanted) continue;
      ++job->n_helpers;
      lock.unlock();
      job->work(worker);
      lock.lock();
      --job->n_helpers;
      work_done_.notify_one();
    }
  }

  std::atomic<bool> busy_{false};
  std::mutex mutex_;
  std::condition_variable work_ready_;
  std::condition_variable work_done_;
  std::atomic<std::uint64_t> generation_{0};
  Job* job_ = nullptr;
  int n_threads_ = 1;
};

// Never destroyed, as its threads outlive main. A forked child has none of them and starts anew.
Pool& pool() {
  static Pool* instance = [] {
    pthread_atfork(nullptr, nullptr, [] { instance = new Pool; });
    return new Pool;
  }();
  return *instance;
}

}  // namespace

void set_interrupt_hook(void (*hook)()) { interrupt_hook = hook; }

void checkpoint() {
  if (current_job != nullptr && current_job->cancelled) throw Cancelled();
  const auto hook = interrupt_hook.load();
  if (is_helper || hook == nullptr) return;
  thread_local Clock::time_point next_poll;
  if (const auto now = Clock::now(); now >= next_poll) {
    next_poll = now + 50ms;
    hook();
  }
}

int n_workers(int n_threads) {
  static const int n_cores = static_cast<int>(std::thread::hardware_concurrency());
  return std::clamp(n_threads > 0 ? n_threads : n_cores, 1, kMaxThreads);
}

void parallel_for(Index n_tasks, int n_threads, const std::function<void(Index, int)>& task) {
  Job job{task, n_tasks, static_cast<int>(std::min<Index>(n_workers(n_threads), n_tasks))};
  if (job.n_workers > 1 && pool().try_run(job)) {
    if (job.error) std::rethrow_exception(job.error);
    return;
  }
  for (Index index = 0; index < n_tasks; ++index) {
    checkpoint();
    task(index, 0);
  }
}

}  // namespace arpal
