#include "kernel_cache.hpp"

#include <algorithm>

#include "parallel.hpp"

namespace arpal {
namespace {

// A row that stops being a support vector often returns soon, so its column stays this long.
constexpr Index kPlansOfGrace = 8;

}  // namespace

Index KernelCache::bytes_for(Index n_columns) const {
  return ceil_div(n_columns, kChunkColumns) * chunk_bytes();
}

std::byte* KernelCache::column(Index slot) const {
  const Index place = place_of_slot_[slot];
  if (place == kNone) return nullptr;
  return chunks_[place / kChunkColumns].data() + (place % kChunkColumns * entry_bytes());
}

void KernelCache::evict(Place& place) {
  if (place.slot != kNone) place_of_slot_[place.slot] = kNone;
  place = {};
}

std::vector<Index> KernelCache::free_places(Index wanted, Index max_chunks) {
  std::vector<Index> found;
  const auto take_unused_for = [&](Index n_plans) {
    for (Index place = 0; place < std::ssize(places_) && std::ssize(found) < wanted; ++place) {
      if (places_[place].slot != kNone && places_[place].last_used + n_plans > n_plans_) continue;
      if (places_[place].last_used == n_plans_) continue;
      evict(places_[place]);
      places_[place].last_used = n_plans_;
      found.push_back(place);
    }
  };
  take_unused_for(kPlansOfGrace);
  while (std::ssize(found) + std::ranges::count(places_, 0, &Place::last_used) < wanted &&
         std::ssize(chunks_) < max_chunks) {
    chunks_.emplace_back(chunk_bytes());
    places_.resize(chunks_.size() * kChunkColumns);
  }
  take_unused_for(kPlansOfGrace);
  take_unused_for(1);
  return found;
}

std::vector<Index> KernelCache::plan(std::span<const Index> slots, Index budget_bytes) {
  ++n_plans_;
  const Index max_chunks = std::max<Index>(0, budget_bytes) / chunk_bytes();
  for (Index place = 0; place < std::ssize(places_); ++place) {
    if (!places_[place].filled || place / kChunkColumns >= max_chunks) evict(places_[place]);
  }
  chunks_.resize(std::min(std::ssize(chunks_), max_chunks));
  places_.resize(chunks_.size() * kChunkColumns);

  std::vector<Index> missing;
  for (const Index slot : slots) {
    if (slot >= std::ssize(place_of_slot_)) place_of_slot_.resize(slot + 1, kNone);
    if (place_of_slot_[slot] == kNone) {
      missing.push_back(slot);
    } else {
      places_[place_of_slot_[slot]].last_used = n_plans_;
    }
  }
  const std::vector<Index> places = free_places(std::ssize(missing), max_chunks);
  for (std::size_t i = 0; i < places.size(); ++i) {
    places_[places[i]].slot = missing[i];
    place_of_slot_[missing[i]] = places[i];
  }
  return missing;
}

void KernelCache::commit() {
  for (Place& place : places_) place.filled = place.slot != kNone;
}

}  // namespace arpal
