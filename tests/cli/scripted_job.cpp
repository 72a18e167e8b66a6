// A program that does what its first argument says:
//
//   show ARGUMENTS...   prints its settings and arguments, and a count
//   exit CODE           returns the code
//   throw               throws in the driver
//   die                 a task prints, and kills its process
//   abandon OUTPUT MARKS  throws in the driver while a thread and a task as in `hold` are blocked
//   fail OUTPUT         saves, and throws in the last partition
//   hold OUTPUT MARKS   saves; the last partition adds a file to MARKS, and waits for MARKS/go
#include <iskra/iskra.h>
#include <unistd.h>

#include <csignal>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <thread>

namespace {

int misbehave(const std::string& marks, int number) {
  if (number < 3) return number;
  if (marks.empty()) throw std::runtime_error("three is too many");
  std::ofstream(marks + "/holding").put('\n');
  while (!std::filesystem::exists(marks + "/go")) {
    std::this_thread::sleep_for(std::chrono::milliseconds(5));
  }
  return number;
}

void show(iskra::Context& ctx) {
  for (const auto& [key, value] : ctx.get_conf().get_all())
    std::cout << key << '=' << value << '\n';
  for (const std::string& argument : ctx.args()) std::cout << '[' << argument << ']';
  std::cout << '\n' << ctx.parallelize({0, 1, 2, 3}).count() << '\n';
}

void abandon(const iskra::Rdd<int>& numbers, const std::string& marks) {
  const auto pending = numbers.count_async();
  std::thread([] { pause(); }).detach();
  while (!std::filesystem::exists(marks + "/holding")) std::this_thread::yield();
  throw std::logic_error("the driver gives up");
}

}  // namespace

int main(int argc, char** argv) {
  return iskra::run(argc, argv, [](iskra::Context& ctx) {
    const std::string& script = ctx.args().at(0);
    if (script == "exit") return iskra::parse<int>(ctx.args().at(1));
    if (script == "throw") throw std::logic_error("the driver gives up");
    if (script == "show") {
      show(ctx);
      return 0;
    }
    if (script == "die") {
      ctx.parallelize({0}, 1).foreach ([](int /*number*/) {
        std::cout << "last words\n";
        (void)std::raise(SIGKILL);
      });
    }
    const std::string marks = script == "fail" ? "" : ctx.args().at(2);
    const auto numbers =
        ctx.parallelize({0, 1, 2, 3}, 4).map(iskra::bind(iskra::fn<misbehave>, marks));
    if (script == "abandon") abandon(numbers, marks);
    numbers.save_as_text_file(ctx.args().at(1));
    return 0;
  });
}
