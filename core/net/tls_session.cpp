#include "core/net/tls_session.h"

#include <fmt/core.h>
#include <iskra/error.h>
#include <openssl/err.h>
#include <openssl/evp.h>
#include <openssl/provider.h>
#include <openssl/ssl.h>
#include <sys/auxv.h>

#include <array>
#include <mutex>

namespace iskra::detail {
namespace {

// The key's name, which the client sends in clear. It is also the salt of the key's derivation.
constexpr std::string_view kIdentity = "iskra/2";

// RFC 8446 allows about 24 million records for one AES-GCM key. A change of key costs microseconds,
// so it comes much sooner: after 1 GiB at most.
constexpr std::size_t kRecordsForOneKey = std::size_t{1} << 16;

constexpr const char* kLacksSecret = "the peer does not have the application's secret";

// What OpenSSL's callbacks need. They reach it through the BIO, which is OpenSSL's byte stream.
struct CallbackData {
  std::array<unsigned char, 32> key{};
  std::string_view* received = nullptr;  // Null while encrypting.
  std::string* to_send = nullptr;        // Null while decrypting.
};

// Takes the oldest error of this thread from OpenSSL, and clears the others.
unsigned long take_error() {
  const unsigned long error = ERR_get_error();
  ERR_clear_error();
  return error;
}

const char* text_of(unsigned long error) {
  const char* const text = ERR_reason_error_string(error);
  return text == nullptr ? "no reason given" : text;
}

void require(bool succeeded) {
  if (!succeeded) {
    throw IoError(fmt::format("OpenSSL cannot provide TLS 1.3: {}", text_of(take_error())));
  }
}

[[noreturn]] void throw_handshake_failure() {
  const unsigned long error = take_error();
  const int reason = ERR_GET_REASON(error);
  if (reason == SSL_R_BINDER_DOES_NOT_VERIFY || reason == SSL_R_CERTIFICATE_VERIFY_FAILED) {
    throw IoError(kLacksSecret);
  }
  if (ERR_GET_LIB(error) == ERR_LIB_SSL && reason > SSL_AD_REASON_OFFSET &&
      reason <= SSL_AD_REASON_OFFSET + UINT8_MAX) {  // The peer has sent an alert.
    throw IoError(
        fmt::format("the peer did not accept the application's secret ({})", text_of(error)));
  }
  throw IoError(
      fmt::format("the peer is not an Iskra process of this release ({})", text_of(error)));
}

int read_received(BIO* bio, char* into, std::size_t size, std::size_t* count) {
  std::string_view* const received = static_cast<CallbackData*>(BIO_get_data(bio))->received;
  BIO_clear_retry_flags(bio);
  if (received == nullptr || received->empty()) {
    BIO_set_retry_read(bio);
    return 0;
  }
  *count = received->copy(into, size);
  received->remove_prefix(*count);
  return 1;
}

int append_to_send(BIO* bio, const char* bytes, std::size_t size, std::size_t* count) try {
  // Decrypting writes only the alert of a session that has failed, and closing says as much.
  std::string* const to_send = static_cast<CallbackData*>(BIO_get_data(bio))->to_send;
  if (to_send != nullptr) to_send->append(bytes, size);
  *count = size;
  return 1;
} catch (const std::bad_alloc&) {
  return 0;  // An exception must not pass through OpenSSL's frames.
}

long control(BIO* /*bio*/, int command, long /*number*/, void* /*pointer*/) {
  return command == BIO_CTRL_FLUSH ? 1 : 0;
}

// OpenSSL takes a pre-shared key in the form of a session, which it then owns. Returns 0 on
// failure.
int make_key_session(SSL* ssl, SSL_SESSION** session) {
  // Only the hash of this suite counts, and the other suite has the same one.
  constexpr std::array<unsigned char, 2> kAes128GcmSha256{0x13, 0x01};
  const auto& key = static_cast<CallbackData*>(BIO_get_data(SSL_get_rbio(ssl)))->key;
  std::unique_ptr<SSL_SESSION, void (*)(SSL_SESSION*)> made(SSL_SESSION_new(), SSL_SESSION_free);
  if (!made || SSL_SESSION_set1_master_key(made.get(), key.data(), key.size()) != 1 ||
      SSL_SESSION_set_cipher(made.get(), SSL_CIPHER_find(ssl, kAes128GcmSha256.data())) != 1 ||
      SSL_SESSION_set_protocol_version(made.get(), TLS1_3_VERSION) != 1) {
    return 0;
  }
  *session = made.release();
  return 1;
}

int offer_key(SSL* ssl, const EVP_MD* /*hash*/, const unsigned char** identity, std::size_t* size,
              SSL_SESSION** session) {
  *identity = reinterpret_cast<const unsigned char*>(kIdentity.data());
  *size = kIdentity.size();
  return make_key_session(ssl, session);
}

int find_key(SSL* ssl, const unsigned char* identity, std::size_t size, SSL_SESSION** session) {
  if (std::string_view(reinterpret_cast<const char*>(identity), size) != kIdentity) return 0;
  return make_key_session(ssl, session);
}

bool processor_has_aes() {
#if defined(__x86_64__)
  return __builtin_cpu_supports("aes");
#elif defined(__aarch64__)
  return (getauxval(AT_HWCAP) & HWCAP_AES) != 0;
#else
  return false;
#endif
}

// A new context starts with the system's settings, so this replaces each one that matters.
void configure(SSL_CTX* context) {
  SSL_CTX_clear_options(context, SSL_CTX_get_options(context));
  // With these, ChaCha20 is chosen if either end puts it first, as one without AES instructions
  // does.
  SSL_CTX_set_options(context, SSL_OP_CIPHER_SERVER_PREFERENCE | SSL_OP_PRIORITIZE_CHACHA |
                                   SSL_OP_NO_TICKET | SSL_OP_NO_COMPRESSION);
  SSL_CTX_set_security_level(context, 2);
  const char* const suites = processor_has_aes()
                                 ? "TLS_AES_128_GCM_SHA256:TLS_CHACHA20_POLY1305_SHA256"
                                 : "TLS_CHACHA20_POLY1305_SHA256:TLS_AES_128_GCM_SHA256";
  require(SSL_CTX_set_min_proto_version(context, TLS1_3_VERSION) == 1 &&
          SSL_CTX_set_max_proto_version(context, TLS1_3_VERSION) == 1 &&
          SSL_CTX_set_ciphersuites(context, suites) == 1 &&
          SSL_CTX_set1_groups_list(context, "X25519") == 1 &&
          // Nothing is signed, but a client must name an algorithm.
          SSL_CTX_set1_sigalgs_list(context, "ECDSA+SHA256") == 1 &&
          SSL_CTX_set_num_tickets(context, 0) == 1 && SSL_CTX_set_max_early_data(context, 0) == 1 &&
          SSL_CTX_set_block_padding(context, 0) == 1);
  SSL_CTX_set_session_cache_mode(context, SSL_SESS_CACHE_OFF);
  SSL_CTX_set_psk_use_session_callback(context, offer_key);
  SSL_CTX_set_psk_find_session_callback(context, find_key);
  // An idle connection gives back its two buffers of 16 KiB. OpenSSL's read-ahead stays off, since
  // it moves all that it has buffered once for each record. TlsSocket reads ahead in its place.
  SSL_CTX_set_mode(context, SSL_MODE_RELEASE_BUFFERS);
}

// What the sessions of a process share. It is never freed, because threads may outlive main.
struct Library {
  Library() {
    require(OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr) == 1);
    // In a library context of its own, the algorithms do not depend on the providers that
    // openssl.cnf or the user's program has chosen, and the program's choice stays as it is.
    algorithms = OSSL_LIB_CTX_new();
    require(algorithms != nullptr && OSSL_PROVIDER_load(algorithms, "default") != nullptr);
    context = SSL_CTX_new_ex(algorithms, nullptr, TLS_method());
    memory_stream = BIO_meth_new(BIO_TYPE_SOURCE_SINK, "iskra");
    require(context != nullptr && memory_stream != nullptr);
    configure(context);
    BIO_meth_set_read_ex(memory_stream, read_received);
    BIO_meth_set_write_ex(memory_stream, append_to_send);
    BIO_meth_set_ctrl(memory_stream, control);
  }

  OSSL_LIB_CTX* algorithms;
  SSL_CTX* context;
  BIO_METHOD* memory_stream;
};

const Library& library() {
  static const Library shared;
  return shared;
}

}  // namespace

struct TlsSession::State {
  // Takes the SSL object for one call, and tells the callbacks where that call's bytes are.
  [[nodiscard]] std::unique_lock<std::mutex> begin_call(std::string_view* received,
                                                        std::string* to_send) {
    std::unique_lock lock(mutex);
    data.received = received;
    data.to_send = to_send;
    ERR_clear_error();  // SSL_get_error would mistake an older error for this call's.
    return lock;
  }

  [[nodiscard]] bool needs_more_bytes(int result) const {
    return SSL_get_error(ssl.get(), result) == SSL_ERROR_WANT_READ;
  }

  // An SSL object is not thread-safe. The lock is never held while waiting for the network.
  std::mutex mutex;
  CallbackData data;
  std::unique_ptr<SSL, void (*)(SSL*)> ssl{SSL_new(library().context), SSL_free};
  std::size_t records_with_this_key = 0;
};

TlsSession::TlsSession(TlsRole role, std::string_view secret) : state_(std::make_unique<State>()) {
  SSL* const ssl = state_->ssl.get();
  auto& key = state_->data.key;
  // This is HKDF-Extract, of RFC 5869.
  require(ssl != nullptr &&
          EVP_Q_mac(library().algorithms, "HMAC", nullptr, "SHA256", nullptr, kIdentity.data(),
                    kIdentity.size(), reinterpret_cast<const unsigned char*>(secret.data()),
                    secret.size(), key.data(), key.size(), nullptr) != nullptr);
  BIO* const bio = BIO_new(library().memory_stream);
  require(bio != nullptr);
  BIO_set_data(bio, &state_->data);
  BIO_set_init(bio, 1);
  SSL_set_bio(ssl, bio, bio);
  if (role == TlsRole::kClient) {
    // A server may ignore the key and show a certificate. No authority is trusted, so that fails.
    SSL_set_verify(ssl, SSL_VERIFY_PEER, nullptr);
    SSL_set_connect_state(ssl);
  } else {
    SSL_set_verify(ssl, SSL_VERIFY_NONE, nullptr);
    SSL_set_accept_state(ssl);
  }
}

TlsSession::~TlsSession() = default;

bool TlsSession::handshake(std::string_view& received, std::string& to_send) {
  const auto lock = state_->begin_call(&received, &to_send);
  if (const int result = SSL_do_handshake(state_->ssl.get()); result != 1) {
    if (state_->needs_more_bytes(result)) return false;
    throw_handshake_failure();
  }
  if (!peer_has_shown_key()) throw IoError(kLacksSecret);
  return true;
}

// OpenSSL counts the use of a pre-shared key as a session that is reused.
bool TlsSession::peer_has_shown_key() const { return SSL_session_reused(state_->ssl.get()) == 1; }

void TlsSession::encrypt(std::string_view plaintext, std::string& to_send) {
  if (plaintext.empty()) return;
  constexpr std::size_t kRecordOverhead = 22;  // A header, a content type and a tag.
  const std::size_t records = (plaintext.size() + kTlsRecordBytes - 1) / kTlsRecordBytes;
  to_send.reserve(to_send.size() + plaintext.size() + records * kRecordOverhead);

  const auto lock = state_->begin_call(nullptr, &to_send);
  SSL* const ssl = state_->ssl.get();
  if (state_->records_with_this_key >= kRecordsForOneKey &&
      SSL_key_update(ssl, SSL_KEY_UPDATE_NOT_REQUESTED) == 1) {
    state_->records_with_this_key = 0;
  }
  state_->records_with_this_key += records;
  if (std::size_t count = 0; SSL_write_ex(ssl, plaintext.data(), plaintext.size(), &count) != 1) {
    throw IoError(fmt::format("the connection has failed ({})", text_of(take_error())));
  }
}

std::size_t TlsSession::decrypt(std::string_view& received, std::span<char> into) {
  const auto lock = state_->begin_call(&received, nullptr);
  std::size_t filled = 0;
  for (std::size_t count = 0; filled < into.size(); filled += count) {
    const int result = SSL_read_ex(state_->ssl.get(), &into[filled], into.size() - filled, &count);
    if (result == 1) continue;
    if (state_->needs_more_bytes(result)) break;
    throw IoError(fmt::format("what the peer sent is damaged ({})", text_of(take_error())));
  }
  return filled;
}

}  // namespace iskra::detail
