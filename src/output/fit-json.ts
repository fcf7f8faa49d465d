import { fitText } from './paging.js'

/** An object with more keys than this is a map of data, and can be cut like a list. */
const MOST_FIELDS = 32

export function prettyJson(value: unknown): string {
  return JSON.stringify(value, null, 2)
}

/**
 * Cuts the longest lists and texts of a value until `render` fits. One scale applies to all of them, so short
 * lists stay whole. Returns undefined when nothing had to be cut.
 */
export function cutToFit<Value>(value: Value, maxBytes: number, render: (cut: Value) => string): Value | undefined {
  const fits = (candidate: Value): boolean => Buffer.byteLength(render(candidate)) <= maxBytes
  if (fits(value)) return undefined
  let [low, high] = [0, Math.ceil(maxBytes / 4)]
  while (low < high) {
    const middle = Math.ceil((low + high) / 2)
    if (fits(cut(value, middle))) low = middle
    else high = middle - 1
  }
  return cut(value, low)
}

function cut<Value>(value: Value, scale: number): Value {
  if (typeof value === 'string') {
    const kept = fitText(value, 100 * (scale + 1))
    return (kept === value ? value : `${kept}[truncated]`) as Value
  }
  if (Array.isArray(value)) return value.slice(0, scale).map((item) => cut(item, scale)) as Value
  if (typeof value !== 'object' || value === null) return value
  const entries = Object.entries(value)
  const kept = entries.length > MOST_FIELDS ? entries.slice(0, scale) : entries
  return Object.fromEntries(kept.map(([key, item]) => [key, cut(item, scale)])) as Value
}
