// Text here is raw, one character for each byte, and its conflicts are in the style `diff3`.

export interface Resolved {
  ours: string
  base: string
  theirs: string
  resolution: string
}

type Conflict = Omit<Resolved, 'resolution'> & { before: string }
type Part = keyof Conflict

/** The marker that ends each part, and the part that then begins. */
const ENDS: Record<Part, [marker: RegExp, next: Part]> = {
  before: [/^<{7,} /, 'ours'],
  ours: [/^\|{7,}( |\n)/, 'base'],
  base: [/^={7,}\n/, 'theirs'],
  theirs: [/^>{7,} /, 'before'],
}

/** The last one holds only the text after all conflicts. */
function splitConflicts(marked: string): Conflict[] {
  const empty = { before: '', ours: '', base: '', theirs: '' }
  const conflicts = [{ ...empty }]
  let part: Part = 'before'
  for (const line of marked.match(/[^\n]*\n|[^\n]+/g) ?? []) {
    const [marker, next]: [RegExp, Part] = ENDS[part]
    if (!marker.test(line)) (conflicts.at(-1) as Conflict)[part] += line
    else {
      part = next
      if (part === 'before') conflicts.push({ ...empty })
    }
  }
  return conflicts
}

/** What `result` has in place of each conflict of `marked`. Undefined if it differs anywhere else too. */
export function resolutionsIn(marked: string, result: string): Resolved[] | undefined {
  const [first, ...later] = splitConflicts(marked.replaceAll('\r', '')) as [Conflict, ...Conflict[]]
  const outcome = result.replaceAll('\r', '')
  if (later.length === 0) return []
  if (!outcome.startsWith(first.before)) return undefined
  const resolved: Resolved[] = []
  let [conflict, at] = [first, first.before.length]
  for (const next of later) {
    const end = next === later.at(-1) ? outcome.length - next.before.length : outcome.indexOf(next.before, at)
    if (end < at || !outcome.startsWith(next.before, end)) return undefined
    resolved.push({ ...conflict, resolution: outcome.slice(at, end) })
    ;[conflict, at] = [next, end + next.before.length]
  }
  return resolved
}
