// Helpers that throw and describe the errors of iskra/error.h.
#include <fmt/core.h>
#include <iskra/error.h>

#include <cerrno>
#include <new>
#include <system_error>

namespace iskra::detail {

void throw_errno(const std::string& what) {
  const int code = errno;
  throw IoError(what + ": " + std::generic_category().message(code));
}

void throw_damaged(std::string_view source) {
  throw IoError(fmt::format("{} is damaged: a checksum does not match", source));
}

std::string describe_current_exception() {
  try {
    throw;
  } catch (const std::bad_alloc&) {
    return "out of memory";
  } catch (const std::exception& error) {
    return error.what();
  } catch (const std::string& text) {
    return text;
  } catch (const char* text) {
    return text;
  } catch (...) {
    return "an exception that does not derive from std::exception";
  }
}

}  // namespace iskra::detail
