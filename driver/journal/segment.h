// The journal's stored format. A journal is a series of files, called segments, each of which can
// be read without the others:
//
//   "ISKRAJNL" | u32 version | 32 bytes of HMAC-SHA256 | header | entry...
//
// The header and the entries are encoded as records are (iskra/codec.h). The HMAC covers them and
// the journal's name, so it finds damage, and with a secret key also a segment that somebody else
// has written or has brought from another journal. These functions are pure.
#pragma once

#include "driver/scheduler/scheduler_io.h"

namespace iskra::detail {

struct JournalKey {
  std::string name;    // Of the journal's folder.
  std::string secret;  // It is empty outside Kubernetes.
};

// What the first run has settled for all. Every segment repeats it, so that any may be lost.
struct JournalHeader {
  Fingerprint program{};
  std::string token;  // Random, and hexadecimal.
  int default_parallelism = 0;
};

// A value that the driver keeps under a key, such as where it has put a checkpoint.
using JournalNote = std::pair<Fingerprint, std::string>;
using JournalEntry = std::variant<FinishedTask, JournalNote>;

struct Segment {
  JournalHeader header;
  std::vector<JournalEntry> entries;
};

std::string encode_entry(const JournalEntry& entry);

// `entries` are results of encode_entry, one after another.
std::string encode_segment(const JournalKey& key, const JournalHeader& header,
                           std::string_view entries);

// Throws ParseError, with a message that completes "the file ...".
Segment decode_segment(const JournalKey& key, std::string_view bytes);

}  // namespace iskra::detail
