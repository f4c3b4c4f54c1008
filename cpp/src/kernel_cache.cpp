#include "kernel_cache.hpp"

#include <algorithm>

#include "parallel.hpp"

namespace arpal {
namespace {

// A row that stops being a support vector often returns soon, so its column stays for as many scans
// as it takes to add this many others.
constexpr Index kColumnsOfGrace = 80;

}  // namespace

KernelCache::KernelCache(Index n_tiles, bool compact, Index budget_bytes)
    : n_tiles_(n_tiles), compact_(compact) {
  // Wide chunks read faster, and narrow ones waste less of a small budget.
  while (chunk_columns_ > 16 && 16 * chunk_bytes() > budget_bytes) chunk_columns_ /= 2;
}

Index KernelCache::bytes_for(Index n_columns) const {
  return ceil_div(n_columns, chunk_columns_) * chunk_bytes();
}

Index KernelCache::n_missing(std::span<const Index> slots) const {
  return std::ranges::count_if(slots, [&](Index slot) {
    return slot >= std::ssize(place_of_slot_) || place_of_slot_[slot] == kNone;
  });
}

std::byte* KernelCache::column(Index slot) const {
  const Index place = place_of_slot_[slot];
  if (place == kNone) return nullptr;
  return chunks_[place / chunk_columns_].data() + (place % chunk_columns_ * entry_bytes());
}

void KernelCache::list_runs(Index tile, std::vector<simd::Run>& runs) const {
  for (Index first = 0; first < n_places_filled_; first += chunk_columns_) {
    const std::byte* run = chunks_[first / chunk_columns_].data() + (tile * tile_stride());
    runs.push_back(
        {run, run + (std::min(chunk_columns_, n_places_filled_ - first) * entry_bytes())});
  }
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
  const Index n_plans_of_grace = std::max<Index>(1, kColumnsOfGrace / std::max<Index>(1, wanted));
  take_unused_for(n_plans_of_grace);
  while (std::ssize(found) + std::ranges::count(places_, 0, &Place::last_used) < wanted &&
         std::ssize(chunks_) < max_chunks) {
    chunks_.emplace_back(chunk_bytes());
    places_.resize(chunks_.size() * chunk_columns_);
  }
  take_unused_for(n_plans_of_grace);
  take_unused_for(1);
  return found;
}

std::vector<Index> KernelCache::plan(std::span<const Index> slots, Index budget_bytes) {
  ++n_plans_;
  const Index max_chunks = std::max<Index>(0, budget_bytes) / chunk_bytes();
  for (Index place = 0; place < std::ssize(places_); ++place) {
    if (!places_[place].filled || place / chunk_columns_ >= max_chunks) evict(places_[place]);
  }
  chunks_.resize(std::min(std::ssize(chunks_), max_chunks));
  places_.resize(chunks_.size() * chunk_columns_);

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
  n_places_filled_ =
      places_.rend() - std::ranges::find(places_.rbegin(), places_.rend(), true, &Place::filled);
  return missing;
}

void KernelCache::permute(std::span<const Index> from, int n_threads) {
  constexpr Index kRows = simd::kTileRows;
  std::vector<Buffer<std::int16_t>> scratch(n_workers(n_threads));
  parallel_for(std::ssize(chunks_), n_threads, [&](Index chunk, int worker) {
    std::int16_t* old = scratch[worker].reserve(n_tiles_ * kRows);
    for (const Place& place : std::span(places_).subspan(chunk * chunk_columns_, chunk_columns_)) {
      if (!place.filled) continue;
      auto* values = reinterpret_cast<std::int16_t*>(column(place.slot));
      for (Index tile = 0; tile < n_tiles_; ++tile) {
        std::copy_n(values + (tile * chunk_columns_ * kRows), kRows, old + (tile * kRows));
      }
      for (Index first = 0; first < std::ssize(from); first += kRows) {
        const Index count = std::min(kRows, std::ssize(from) - first);
        for (Index row = 0; row < count; ++row) {
          values[(first * chunk_columns_) + row] = old[from[first + row]];
        }
      }
    }
  });
}

void KernelCache::commit() {
  for (Place& place : places_) place.filled = place.slot != kNone;
}

}  // namespace arpal
