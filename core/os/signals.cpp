// The handler only records the signal and posts a semaphore, since little else is safe in a
// handler. A watcher thread then runs the cleanup.
#include "core/os/signals.h"

#include <semaphore.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <thread>

namespace iskra::detail {
namespace {

constexpr std::array kSignals{SIGINT, SIGTERM, SIGHUP, SIGPIPE};

std::atomic<int> received{0};
std::atomic<std::chrono::steady_clock::time_point> received_at{};
sem_t wake;

// Ends the process as the signal's default action would. That action does not end process 1 of a
// container, so _exit follows.
[[noreturn]] void terminate_by_signal(int signal) {
  (void)std::signal(signal, SIG_DFL);
  sigset_t only;
  sigemptyset(&only);
  sigaddset(&only, signal);
  pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
  (void)std::raise(signal);
  _exit(exit_code_for_signal(signal));
}

void handle(int signal) {
  int earlier = 0;
  if (received.compare_exchange_strong(earlier, signal)) {
    note_told_to_end();
    sem_post(&wake);
  } else if (signal == SIGINT && earlier == SIGINT) {
    terminate_by_signal(signal);
  }
}

}  // namespace

std::optional<std::chrono::steady_clock::time_point> told_to_end() {
  const auto when = received_at.load();
  return when == decltype(when){} ? std::nullopt : std::optional(when);
}

void note_told_to_end() {
  if (!told_to_end()) received_at = std::chrono::steady_clock::now();
}

struct TerminationSignals::State {
  std::array<struct sigaction, kSignals.size()> before{};
  std::thread watcher;
};

TerminationSignals::TerminationSignals() : state_(std::make_unique<State>()) {
  sem_init(&wake, 0, 0);
  struct sigaction action{};
  action.sa_handler = &handle;
  action.sa_flags = SA_RESTART;
  for (std::size_t i = 0; i < kSignals.size(); ++i) {
    sigaction(kSignals[i], nullptr, &state_->before[i]);
    // Leave alone a signal that the program handles, or that it or nohup ignores. An ignored SIGINT
    // is the exception, because a shell ignores that for every background job.
    const auto before = state_->before[i].sa_handler;
    if (before == SIG_DFL || (before == SIG_IGN && kSignals[i] == SIGINT)) {
      sigaction(kSignals[i], &action, nullptr);
    }
  }
}

TerminationSignals::~TerminationSignals() {
  for (std::size_t i = 0; i < kSignals.size(); ++i)
    sigaction(kSignals[i], &state_->before[i], nullptr);
  sem_post(&wake);
  if (state_->watcher.joinable()) state_->watcher.join();
  if (received != 0) terminate_by_signal(received);
}

void TerminationSignals::on_signal(std::function<void(int)> cleanup) {
  state_->watcher = std::thread([cleanup = std::move(cleanup)] {
    while (sem_wait(&wake) != 0) {
    }
    if (received == 0) return;
    cleanup(received);
    terminate_by_signal(received);
  });
}

void TerminationSignals::block_if_terminating() const {
  while (received != 0 && state_->watcher.joinable()) pause();
}

}  // namespace iskra::detail
