/** A small seeded generator, for tests whose next step depends on what the last one did. */
export function seededRandom(seed) {
  let state = Math.imul(seed + 1, 2654435761) >>> 0
  const next = () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return state / 2 ** 32
  }
  const below = (limit) => Math.floor(next() * limit)
  return { below, pick: (items) => items[below(items.length)], chance: (share) => next() < share }
}
