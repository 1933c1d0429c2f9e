#pragma once

#include <list>
#include <map>
#include <optional>

namespace tenon::internal::onednn {

// Keeps the `capacity` entries that were used last. Its user does the locking.
template <typename Key, typename Value>
class LruCache {
 public:
  explicit LruCache(size_t capacity) : capacity_(capacity) {}

  size_t size() const { return entries_.size(); }

  std::optional<Value> Find(const Key& key) {
    const auto found = index_.find(key);
    if (found == index_.end()) return std::nullopt;
    entries_.splice(entries_.begin(), entries_, found->second);
    return found->second->second;
  }

  // `key` must be new. If an allocation throws, nothing changes.
  void Insert(const Key& key, Value value) {
    Entries added;
    added.emplace_back(key, std::move(value));
    index_.emplace(key, added.begin());
    entries_.splice(entries_.begin(), added);
    if (entries_.size() <= capacity_) return;
    index_.erase(entries_.back().first);
    entries_.pop_back();
  }

 private:
  using Entries = std::list<std::pair<Key, Value>>;

  size_t capacity_;
  Entries entries_;  // The last used comes first.
  std::map<Key, typename Entries::iterator> index_;
};

}  // namespace tenon::internal::onednn
