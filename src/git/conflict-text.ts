// Text here is raw, one character for each byte, and its conflicts are in the style `diff3` or `merge`.

const CONFLICT = /^<{7,} .*\n([\s\S]*?)(?:^\|{7,}(?: .*)?\r?\n([\s\S]*?))?^={7,}\r?\n([\s\S]*?)^>{7,} .*(?:\n|$)/gm

export interface Resolved {
  ours: string
  base: string
  theirs: string
  resolution: string
}

/** What `result` has in place of each conflict of `marked`. Undefined if it differs anywhere else too. */
export function resolutionsIn(marked: string, result: string): Resolved[] | undefined {
  const conflicts = [...marked.replaceAll('\r', '').matchAll(CONFLICT)]
  const [text, outcome] = [conflicts[0]?.input ?? '', result.replaceAll('\r', '')]
  let at = conflicts[0]?.index ?? 0
  if (!outcome.startsWith(text.slice(0, at))) return undefined
  const resolved: Resolved[] = []
  for (const [number, { index, 0: whole, 1: ours = '', 2: base = '', 3: theirs = '' }] of conflicts.entries()) {
    const next = conflicts[number + 1]
    const after = text.slice(index + whole.length, next?.index)
    const end = next ? outcome.indexOf(after, at) : outcome.length - after.length
    if (end < at || !outcome.startsWith(after, end)) return undefined
    resolved.push({ ours, base, theirs, resolution: outcome.slice(at, end) })
    at = end + after.length
  }
  return resolved
}
