// Tests what happens when a user's function returns a view of text that does not outlive the call
// (see include/iskra/detail/record/view_guard.h). A view that came from split or split_words,
// called a *piece* here, must still give the right text, because the engine copies it in time. Any
// other dangling view must fail the job with an error.
//
// The input fills many batches. Each test runs twice: with lines short enough to be stored inside a
// std::string object, and with lines long enough to be on the heap.
#include <deque>
#include <set>
#include <span>

#include "tests/api/common.h"

namespace iskra::test {
namespace {

using View = std::string_view;
using Views = std::vector<View>;
using Lines = Records<std::string>;

constexpr Long kLines = 5000;

std::string lower(View text) {
  std::string result(text);
  for (char& c : result) c = static_cast<char>(std::tolower(c));
  return result;
}

// Returns a piece of a local string, which would dangle if the engine did not copy it.
View first_word_in_lower_case(View text) {
  const std::string local = lower(text);
  return split<2>(local, ' ')[0];
}

// These functions make a view in a way that the compiler cannot follow, so that it neither warns
// about a dangling view nor optimises one away. Their views are not pieces of a split.
[[gnu::noinline]] View view_of(const std::string& text) { return text; }
[[gnu::noinline]] View view_of(const char* text, std::size_t size) {
  const char* volatile const hidden = text;
  return {hidden, size};
}

// A long-lived object that stores pieces of its own text. Its constructor splits the text, edits
// it, and splits it again, so the stored pieces must point into the text itself and not into a
// copy.
struct Table {
  explicit Table(std::string raw) : text(std::move(raw)) {
    names.reserve(split(text, ',').size());
    for (char& c : text) c = static_cast<char>(std::tolower(c));
    for (const View name : split(text, ',')) names.push_back(name);
  }
  Table(const Table&) = delete;

  std::string text;
  Views names;
};

// The parameter is the prefix of each line, and so decides its length. With the prefix "A", the
// lines are "A0 B0", "A1 B1" and so on.
class ViewLifetimes : public ::testing::TestWithParam<const char*> {
 protected:
  ViewLifetimes() {
    Strings lines;
    for (Long i = 0; i < kLines; ++i) {
      const std::string first = GetParam() + std::to_string(i);
      lines.push_back(first + " B" + std::to_string(i % 7));
      firsts_.push_back(lower(first));
      words_.push_back(lower(first));
      words_.push_back("b" + std::to_string(i % 7));
    }
    lines_ = ctx_.parallelize(lines, 2);
  }

  template <class T>
  static ::testing::AssertionResult is_refused(const Rdd<T>& rdd, View cause = "returned a view") {
    return fails_with<JobError>(cause, [&] { rdd.count(); });
  }

  Context ctx_ = quiet_context();
  Rdd<std::string> lines_ = ctx_.empty_rdd<std::string>();
  Strings firsts_;  // The first word of each line, in lower case.
  Strings words_;   // Both words of each line, in lower case.
};
INSTANTIATE_TEST_SUITE_P(Short, ViewLifetimes, ::testing::Values("A"));
INSTANTIATE_TEST_SUITE_P(Long, ViewLifetimes,
                         ::testing::Values("A-Word-Too-Long-For-A-Small-String-"));

// Expects an RDD to collect to `expected`. It avoids EXPECT_EQ, which would print thousands of
// words on a failure.
#define EXPECT_GIVES(expected, ...) EXPECT_TRUE((__VA_ARGS__).collect() == (expected))

TEST_P(ViewLifetimes, PiecesOfALocalAreRight) {
  EXPECT_GIVES(words_, lines_.flat_map([](const std::string& line) {
    const std::string local = lower(line);
    return split_words(local);
  }));
  EXPECT_GIVES(words_, lines_.flat_map([](const std::string& line) {
    const std::string local = lower(line);
    return split(local, ' ') | std::views::filter([](View word) { return !word.empty(); });
  }));
  EXPECT_GIVES(words_, lines_.flat_map([](std::string line) {
    line = lower(line);
    return split<2>(line, ' ');
  }));
  EXPECT_GIVES(firsts_, lines_.map(fn<first_word_in_lower_case>));
  EXPECT_GIVES(firsts_, lines_.key_by(fn<first_word_in_lower_case>).keys());
}

TEST_P(ViewLifetimes, PiecesOfATemporaryAreRight) {
  EXPECT_GIVES(words_, lines_.flat_map([](View line) { return split_words(lower(line)); }));
  EXPECT_GIVES(firsts_, lines_.map([](View line) { return split(lower(line), ' ')[0]; }));
  EXPECT_GIVES(firsts_, lines_.map([](View line) {
    const View first = split(lower(line), ' ')[0];
    const auto [again, second] = split<2>(lower(line), ' ');
    return first == again ? std::string(first) : "";
  }));
  const auto on_driver = split_words(lower("Kept By Its Range, However Many Follow"));
  for (const std::string& word : words_) EXPECT_EQ(split(word + ",", ',')[0], word);
  EXPECT_EQ(*on_driver.begin(), "kept");
}

// One call splits several texts that have the same address in turn, so the address of a piece does
// not tell which text it came from.
TEST_P(ViewLifetimes, PiecesOfSeveralTextsAtOneAddressAreRight) {
  EXPECT_GIVES(words_, lines_.flat_map([](const std::string& line) {
    Views found;
    for (const View word : split_words(line))
      found.push_back(first_word_in_lower_case(std::string(word) + " x"));
    return found;
  }));
  EXPECT_GIVES(words_, lines_.flat_map([](const std::string& line) {
    thread_local std::string buffer;
    Views found;
    for (const View word : split_words(line)) {
      buffer.assign(lower(word));
      found.push_back(split(buffer, ',')[0]);
    }
    return found;
  }));
}

TEST_P(ViewLifetimes, PiecesAreRightWhereverAFunctionReturnsThem) {
  struct Parsed {
    int number;
    View word;
  };
  EXPECT_GIVES(firsts_,
               lines_.map([](View line) { return Parsed{1, first_word_in_lower_case(line)}; })
                   .map([](const Parsed& parsed) { return std::string(parsed.word); }));
  EXPECT_GIVES(firsts_,
               lines_.flat_map([](View line) { return std::set{first_word_in_lower_case(line)}; }));
  EXPECT_GIVES(firsts_, lines_.map_partitions([](Lines& all) {
    return all | std::views::transform(first_word_in_lower_case);
  }));
  const auto numbered = lines_.key_by([](View) { return 0; });
  EXPECT_GIVES(
      words_,
      numbered.flat_map_values([](View line) { return split_words(lower(line)); }).values());
  EXPECT_EQ(
      lines_.reduce([](View a, View) { return first_word_in_lower_case(std::string(a) + " x"); }),
      firsts_[0]);
  EXPECT_GIVES(words_, lines_.map_partitions([](Lines& all) {
    std::string joined;
    for (const std::string& line : all) joined += lower(line) + "\n";
    return split_words(joined);
  }));
}

// The engine cannot list the fields of these classes, so it must find the pieces among an object's
// bytes.
TEST_P(ViewLifetimes, PiecesAreRightInAClassWithAConstructorOrABase) {
  struct Token {
    explicit Token(View given) : text(given) {}
    View text;
  };
  struct Base {
    View text;
  };
  struct Derived : Base {
    std::string whole;
  };
  const auto text_of = [](const auto& holder) { return std::string(holder.text); };
  EXPECT_GIVES(
      firsts_,
      lines_.map([](View line) { return Token(first_word_in_lower_case(line)); }).map(text_of));
  EXPECT_GIVES(
      firsts_,
      lines_.flat_map([](View line) { return std::vector{Token(first_word_in_lower_case(line))}; })
          .map(text_of));
  EXPECT_GIVES(
      firsts_,
      lines_.map([](View line) { return Derived{{first_word_in_lower_case(line)}, lower(line)}; })
          .map(text_of));
}

TEST_P(ViewLifetimes, PiecesThatALastingObjectStoresStayRight) {
  const Map<std::string, Long> expected{{"norway", 25'000}, {"sweden-and-finland", 25'000}};
  const auto ids = ctx_.range(0, 50'000, 1, 4);
  const auto name_of = [](Long id) {
    static const Table kTable("NORWAY,SWEDEN-AND-FINLAND");
    return kTable.names[id % 2];
  };
  EXPECT_EQ(ids.map(name_of).count_by_value(), expected);
  const auto names_of = [](Records<Long>& all) {
    static const Table kTable("NORWAY,SWEDEN-AND-FINLAND");
    Views names;
    for (const Long id : all) names.push_back(kTable.names[id % 2]);
    return names;
  };
  EXPECT_EQ(ids.map_partitions(names_of).count_by_value(), expected);
}

TEST_P(ViewLifetimes, PiecesOfALiveStringShowItsEdits) {
  EXPECT_GIVES(words_, lines_.flat_map([](View line) {
    thread_local std::deque<std::string> pool;
    std::string& text = pool.emplace_back(line);
    const Words words = split_words(text);
    for (char& c : text) c = static_cast<char>(std::tolower(c));
    return words;
  }));
  EXPECT_GIVES(words_, lines_.flat_map([](View line) {
    thread_local std::string buffer;
    const Words words = split_words(buffer.assign(lower(line)));
    buffer.clear();
    return words;
  }));
}

TEST_P(ViewLifetimes, PiecesOfALargeTextAreRight) {
  constexpr std::size_t kLarge = 10'000;
  EXPECT_GIVES(firsts_, lines_.map([](View line) {
    const Strings locals{lower(line) + std::string(kLarge, 'x')};
    return split<2>(View(locals[0]), ' ')[0];
  }));
  EXPECT_GIVES(firsts_, lines_.map([](View line) {
    thread_local std::string buffer;
    return split<2>(buffer.assign(lower(line)).append(kLarge, 'x'), ' ')[0];
  }));
}

TEST_P(ViewLifetimes, APieceOfABroadcastIsNotCopied) {
  const auto shared = ctx_.broadcast(std::string("first,second"));
  const auto pieces = lines_.map([shared](View) { return split<2>(*shared, ',')[0]; });
  EXPECT_EQ(pieces.filter([shared](View piece) { return piece.data() == shared->data(); }).count(),
            kLines);
}

TEST_P(ViewLifetimes, APieceOfABoundValueIsCopiedOnlyIfTheFunctionCanChangeIt) {
  const auto with_address = [](const std::string& bound, View) {
    return std::pair(split<2>(bound, ',')[0], reinterpret_cast<std::uintptr_t>(bound.data()));
  };
  const auto is_in_place = [](const std::pair<View, std::uintptr_t>& piece) {
    return reinterpret_cast<std::uintptr_t>(piece.first.data()) == piece.second;
  };
  EXPECT_EQ(lines_.map(iskra::bind(with_address, "a,b")).filter(is_in_place).count(), kLines);
  const auto through_buffer = [](std::string& buffer, View line) {
    return split_words(buffer.assign(lower(line)));
  };
  EXPECT_GIVES(words_, lines_.flat_map(iskra::bind(through_buffer, "")));
}

TEST_P(ViewLifetimes, InsideTheFunctionPiecesPointIntoTheirText) {
  const auto offsets = lines_.map([](const std::string& line) {
    const std::string local = lower(line);
    const View second = split<2>(local, ' ')[1];
    return std::pair(second,
                     static_cast<std::size_t>(second.data() - local.data()) == line.find(' ') + 1);
  });
  EXPECT_EQ(offsets.values().sum(), kLines);
}

// Views of text that outlives the call must not be refused: a literal, a thread-local, a broadcast,
// a bound value, a static, a per-executor object and the input record.
TEST_P(ViewLifetimes, ViewsOfWhatLastsAreRight) {
  const auto shared = ctx_.broadcast(firsts_);
  const auto pick = [shared](const std::string& bound, const std::string& line) -> View {
    // A thread's local storage lies next to its stack, and must not be mistaken for the stack.
    thread_local const std::string kOfThread = "a literal";
    static const Strings kStatic{"a static's text, which is on the heap"};
    const std::string scratch = lower(line) + " makes the function delete something";
    switch (scratch[line.size() - 1]) {
      case '0':
        return line.size() % 2 == 0 ? View("a literal") : kOfThread;
      case '1':
        return shared->at(1);
      case '2':
        return bound;
      case '3':
        return kStatic[0];
      case '4':
        return per_executor([] { return lower("THE TEXT OF AN OBJECT"); });
      case '5':
        return split<2>(shared->at(2), '2')[0];
      default:
        return View(line).substr(line.size() - 2);
    }
  };
  const std::set<std::string> expected{"a literal",
                                       firsts_[1],
                                       "bound",
                                       "a static's text, which is on the heap",
                                       "the text of an object",
                                       lower(GetParam()),
                                       "B6"};
  EXPECT_GIVES(
      Strings(expected.begin(), expected.end()),
      lines_.map(iskra::bind(pick, "bound")).distinct().sort_by([](View text) { return text; }));
}

TEST_P(ViewLifetimes, APartitionsFunctionMayReturnViewsThatLast) {
  const auto at_first_match = lines_.map_partitions([](Lines& all) {
    for (const std::string& line : all) {
      if (line.find("2000 ") != View::npos) return Views{split<2>(line, ' ')[1]};
      (void)first_word_in_lower_case(line);
    }
    return Views{"none"};
  });
  EXPECT_GIVES((Strings{"B5", "none"}), at_first_match);
  EXPECT_GIVES(words_, lines_.map_partitions([](Lines& all) -> Generator<View> {
    for (const std::string& line : all) {
      const std::string local = lower(line);
      for (const View word : split_words(local)) co_yield word;
    }
  }));
}

TEST_P(ViewLifetimes, AViewOfALocalOrATemporaryIsRefused) {
  EXPECT_TRUE(is_refused(
      lines_.map([](const std::string& line) { return std::pair(view_of(line.substr(1)), 1); }),
      "the function of map at "));
  EXPECT_TRUE(is_refused(lines_.map([](std::string line) { return view_of(line).substr(1); })));
  EXPECT_TRUE(is_refused(lines_.flat_map([](View line) { return Views{view_of(lower(line))}; })));
  EXPECT_TRUE(is_refused(lines_.flat_map([](const std::string& line) {
    return split_words(line) |
           std::views::transform([](View word) { return view_of(lower(word) + word.data()); });
  })));
  EXPECT_TRUE(is_refused(lines_.flat_map([](View line) -> Generator<View> {
    const View gone = view_of(lower(line) + " and enough for the heap");
    co_yield gone;
  })));
  EXPECT_TRUE(fails_with<JobError>(
      "returned a view", [&] { lines_.reduce([](View a, View) { return view_of(lower(a)); }); }));
}

TEST_P(ViewLifetimes, AViewOfADeletedArrayIsRefused) {
  EXPECT_TRUE(is_refused(lines_.map([](View line) {
    const auto letters = std::make_unique<char[]>(line.size());
    line.copy(letters.get(), line.size());
    return view_of(letters.get() + 1, line.size() - 1);
  })));
  EXPECT_TRUE(is_refused(lines_.map([](View line) {
    const auto texts = std::make_unique<std::string[]>(2);
    return view_of(texts[1].assign(line));
  })));
}

TEST_P(ViewLifetimes, ASpanOrACStringIsRefusedOnlyIfItDangles) {
  EXPECT_TRUE(is_refused(lines_.map([](View line) { return view_of(lower(line)).data(); })));
  EXPECT_TRUE(is_refused(lines_.map([](View line) { return std::span(view_of(lower(line))); })));
  const auto sound = lines_.map([](const std::string& line) {
    const char* const text = lower(line).ends_with('0') ? nullptr : line.c_str();
    return std::pair(std::span(line), text);
  });
  EXPECT_EQ(sound.count(), kLines);
}

TEST_P(ViewLifetimes, ARangeOverALocalIsRefused) {
  EXPECT_TRUE(is_refused(lines_.flat_map([](View line) {
    const std::string local = lower(line);
    return local | std::views::transform([](char c) { return int{c}; });
  })));
  EXPECT_TRUE(is_refused(lines_.flat_map([](View line) { return view_of(lower(line)); })));
}

TEST_P(ViewLifetimes, OneDanglingViewAmongThousandsIsRefused) {
  EXPECT_TRUE(is_refused(lines_.map([](const std::string& line) {
    return line.find("4321 ") == View::npos ? View(line) : view_of(lower(line));
  })));
}

TEST_P(ViewLifetimes, AViewOfABufferThatTheNextCallOverwritesIsRefused) {
  const auto through_buffer = [](std::string& buffer, View line) {
    return View(buffer.assign(line));
  };
  EXPECT_TRUE(is_refused(lines_.map(iskra::bind(through_buffer, "")), "its next call overwrites"));
  const auto now_and_then = [](std::string& buffer, View line) {
    return line.find("37 ") == View::npos ? View("other") : View(buffer.assign(line));
  };
  EXPECT_TRUE(is_refused(lines_.map(iskra::bind(now_and_then, "")), "its next call overwrites"));
}

// A partition's record is valid only until the loop moves on, so views that are gathered from
// earlier records dangle.
TEST_P(ViewLifetimes, ViewsOfRecordsThatALoopHasLeftAreRefused) {
  const auto gather = [](Long most, Lines& all) {
    Views found;
    for (const std::string& line : all) {
      found.push_back(split<2>(line, ' ')[0]);
      if (std::ssize(found) == most) break;
    }
    return found;
  };
  for (const Long most : {Long{10}, kLines})
    EXPECT_TRUE(is_refused(lines_.map_partitions(iskra::bind(gather, most)))) << most;
  const auto first_line = [](Lines& all) {
    View first;
    for (const std::string& line : all) first = first.empty() ? line : first;
    return first;
  };
  EXPECT_TRUE(fails_with<JobError>("returned a view", [&] { ctx_.run_job(lines_, first_line); }));
}

}  // namespace
}  // namespace iskra::test
