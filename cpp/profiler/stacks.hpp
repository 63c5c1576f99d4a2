// Reading a thread's Python frames into the tree of stacks, without the GIL and without calling
// Python. The thread does this for itself at each call, and the sampler does it from outside.
#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "record.hpp"

namespace profiler {

// A thread's own frames hold still while it looks at them.
struct OwnMemory {
  bool read(uint64_t address, void* buffer, size_t size) const {
    std::memcpy(buffer, reinterpret_cast<const void*>(address), size);
    return true;
  }
  void fetch_frames(uint64_t) const {}
};

template <class Memory>
class StackReader {
 public:
  StackReader(Tables& tables, Memory& memory)
      : tables_(tables), memory_(memory), layout_(tables.record().layout) {}

  uint64_t top_frame(uint64_t thread_state) {
    const uint64_t frame = thread_state ? word(thread_state + layout_.thread_frame) : 0;
    return frame && layout_.indirect >= 0 ? word(frame + layout_.indirect) : frame;
  }

  // Returns false if the frames changed as they were read.
  bool collect(uint64_t frame) {
    is_torn_ = false;
    seen_.clear();
    if (frame && layout_.first_instruction) memory_.fetch_frames(frame);
    for (; frame && !is_torn_; frame = word(frame + layout_.previous)) {
      if (seen_.size() == kMostWalked) return false;
      const uint64_t position = layout_.first_instruction
                                    ? word(frame + layout_.position)
                                    : value<int32_t>(frame + layout_.position);
      seen_.push_back({frame, word(frame + layout_.code) & kUntagged, position});
    }
    return !is_torn_;
  }

  // The node of the collected frames, with the slot's operations among them. 0 if they were torn.
  int node(int root, const Slot* slot) {
    const int operations = slot ? slot->depth.load(std::memory_order_acquire) : 0;
    int node = root, operation = 0;
    const auto add_operations = [&](uint64_t frame) {
      for (; operation < operations && slot->operations[operation].frame == frame; ++operation) {
        node = tables_.node(node, Kind::operation, slot->operations[operation].name);
      }
    };
    add_operations(0);
    const size_t depth = std::min(seen_.size(), kMostKept);
    if (known_.size() < depth) known_.resize(depth);
    modules_.clear();
    for (size_t level = 0; level < depth; ++level) {
      const Frame& frame = seen_[seen_.size() - 1 - level];
      Known& known = known_[level];
      if (!still_holds(known, frame, node)) known = learn(frame, node);
      if (is_torn_) {
        known = {};
        return 0;
      }
      if (known.module) modules_.push_back(known.module);
      node = known.node;
      add_operations(frame.address);
    }
    return node;
  }

  // Those of the latest node, outermost first.
  const std::vector<uint64_t>& modules() const { return modules_; }

  uint64_t code_of(uint64_t frame) { return word(frame + layout_.code) & kUntagged; }
  uint64_t caller_of(uint64_t frame) { return word(frame + layout_.previous); }

  // Each character beyond ASCII becomes a Python escape.
  std::string string(uint64_t object) {
    const auto length = value<int64_t>(object + layout_.header);
    const int64_t state = value<uint32_t>(object + layout_.header + 16) & layout_.state_mask;
    const int form = std::find(layout_.states, layout_.states + 4, state) - layout_.states;
    if (form == 4 || length < 0 || length > kLongestText) return "?";
    const size_t width = form < 2 ? 1 : 2 * (form - 1);
    const std::string data =
        bytes(object + (form ? layout_.compact_data : layout_.ascii_data), length * width);
    std::string text;
    for (size_t at = 0; at < data.size(); at += width) {
      uint32_t character = 0;
      std::memcpy(&character, &data[at], width);
      if (character > 0 && character < 128 && character != '\\') {
        text += static_cast<char>(character);
        continue;
      }
      text += "\\U";
      for (int shift = 28; shift >= 0; shift -= 4)
        text += "0123456789abcdef"[character >> shift & 15];
    }
    return text;
  }

 private:
  static constexpr size_t kMostWalked = 1 << 20, kMostKept = 512;
  static constexpr int64_t kLongestText = 1 << 22, kLongestCode = 1 << 24;
  static constexpr uint64_t kUntagged = ~uint64_t{7};

  struct Frame {
    uint64_t address, code, position;
  };

  // What was at a level of the stack the last time. Most of a stack stays from call to call.
  struct Known {
    Frame frame;
    int parent, node;
    uint64_t module;
    uint64_t identity;  // only of top-level code, which is freed as soon as it has run
  };

  template <class T>
  T value(uint64_t address) {
    T found{};
    if (!memory_.read(address, &found, sizeof found)) is_torn_ = true;
    return found;
  }

  uint64_t word(uint64_t address) { return value<uint64_t>(address); }

  std::string bytes(uint64_t address, size_t size) {
    std::string data(size, '\0');
    if (size && !memory_.read(address, data.data(), size)) is_torn_ = true;
    return data;
  }

  uint64_t type_of(uint64_t object) { return word(object + layout_.header - 8); }

  uint64_t first_local(const Frame& frame) {
    return word(frame.address + layout_.locals) & kUntagged;
  }

  bool still_holds(const Known& known, const Frame& frame, int parent) {
    return known.node && known.parent == parent && known.frame.code == frame.code &&
           known.frame.position == frame.position &&
           (!known.module || known.module == first_local(frame)) &&
           (!known.identity || known.identity == identity(frame.code));
  }

  // Addresses are used again once their objects are freed, so the end of the file's name counts
  // too.
  uint64_t identity(uint64_t code) {
    const uint64_t file = word(code + layout_.filename);
    uint64_t hash =
        mix(code ^ word(code + layout_.name) << 16, file ^ word(code + layout_.line_table) << 16);
    hash = mix(hash, value<int32_t>(code + layout_.first_line));
    const uint64_t end = file + layout_.ascii_data + word(file + layout_.header);
    return mix(hash ^ word(end - 16), word(end - 8));
  }

  int code_number(uint64_t code, uint64_t hash) {
    if (const int known = tables_.find(hash)) return known;
    const std::string file = string(word(code + layout_.filename));
    const std::string name = string(word(code + layout_.name));
    const uint64_t table = word(code + layout_.line_table);
    const auto size = value<int64_t>(table + layout_.header);
    if (size < 0 || size > kLongestText) is_torn_ = true;
    const std::string lines = is_torn_ ? "" : bytes(table + layout_.bytes_data, size);
    const auto first_line = value<int32_t>(code + layout_.first_line);
    if (is_torn_) return 0;
    const bool calls_module = name.find("_wrapped_call_impl") != name.npos &&
                              file.find("torch/nn/modules/module.py") != file.npos;
    const Code made{tables_.text(file), tables_.text(name), tables_.text(lines),
                    first_line,         calls_module,       name == "<module>"};
    Record& record = tables_.record();
    return tables_.intern(hash,
                          [&] { return Tables::append(record.codes, record.codes_used, made); });
  }

  int64_t offset_of(const Frame& frame) {
    if (!layout_.first_instruction) return 2 * static_cast<int32_t>(frame.position);
    const int64_t size = 2 * value<int64_t>(frame.code + layout_.header);
    int64_t offset = frame.position - frame.code - layout_.first_instruction;
    if (layout_.thread_code) {  // each thread runs its own copy
      const uint64_t copies = word(frame.code + layout_.thread_code);
      const uint64_t count = std::min<uint64_t>(word(copies), 4096);
      for (uint64_t i = 1; i < count && !is_torn_ && (offset < -2 || offset > size); ++i) {
        offset = frame.position - word(copies + 8 + 8 * i);
      }
    }
    if (offset > size) is_torn_ = true;
    return offset;
  }

  int class_name(uint64_t object) {
    const uint64_t name = word(type_of(object) + layout_.header + 8);
    std::string text;
    while (const char c = text.size() < 200 ? value<char>(name + text.size()) : 0) text += c;
    return is_torn_ ? 0 : tables_.text(text);
  }

  Known learn(const Frame& frame, int parent) {
    Known known{frame, parent, parent, 0, 0};
    // From Python 3.12 on, a frame with no code stands where C calls Python.
    if (!frame.code || type_of(frame.code) != static_cast<uint64_t>(layout_.code_type))
      return known;
    const int64_t offset = offset_of(frame);
    if (offset < -2 || offset > kLongestCode) is_torn_ = true;
    const uint64_t hash = identity(frame.code);
    const int number = is_torn_ ? 0 : code_number(frame.code, hash);
    if (!number) return known;
    const Code& code = tables_.record().codes[number];
    known.identity = code.is_top_level ? hash : 0;
    known.module = code.calls_module ? first_local(frame) : 0;
    if (known.module) {
      const int name = class_name(known.module);
      known.node = name ? tables_.node(parent, Kind::module, name, 0, known.module) : 0;
    } else {
      known.node = tables_.node(parent, Kind::frame, number, std::max<int64_t>(offset, 0));
    }
    return known;
  }

  Tables& tables_;
  Memory& memory_;
  const Layout layout_;
  bool is_torn_ = false;
  std::vector<Frame> seen_;  // innermost first
  std::vector<Known> known_;
  std::vector<uint64_t> modules_;
};

// Where a thread's stacks begin. A helper works for whoever started the backward pass.
inline int root_of(Tables& tables, int thread, const Slot* slot) {
  const Record& record = tables.record();
  if (const int backward = slot && slot->is_helper ? record.backward_node.load() : 0)
    return backward;
  return tables.node(slot ? slot->started_at.load() : 0, Kind::thread, thread == record.process);
}

}  // namespace profiler
