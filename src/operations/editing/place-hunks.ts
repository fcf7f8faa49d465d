import { GatewayError } from '../../errors.js'
import { type Hunk, sideOf } from './unified-diff.js'

export interface Placed {
  /** In the order of the file, with the index of the line at which each starts. */
  hunks: Hunk[]
  places: number[]
  result: string
}

/**
 * Finds the one place that each hunk can mean: the line that its header names, or else the only one where its lines
 * match. Git would take the nearest match, and put a hunk without context at the end of the file.
 */
export function placeHunks(content: string, given: Hunk[], path: string, onEach: () => void): Placed {
  const lines = content.match(/[^\n]*\n|[^\n]+/g) ?? []
  const placed: { hunk: Hunk; place: number }[] = []
  let [drift, growth, lastEnd] = [0, 0, 0]
  for (const hunk of given) {
    onEach()
    const refuse = (problem: string): GatewayError => misplaced(hunk, path, problem)
    const old = sideOf(hunk.rows, '-')
    const matchesAt = (index: number): boolean => old.every((line, at) => lines[index + at] === line)
    const named = namedPlace(hunk, old.length, growth)
    let place: number | undefined
    if (old.length === 0) {
      place = lines.length === 0 && hunk.numbers?.oldCount !== 0 ? 0 : named
      if (place === undefined || place > lines.length || drift !== 0)
        throw refuse('only adds lines, and its numbers do not say where. Give it a line of context')
    } else if (named !== undefined && matchesAt(named + drift)) place = named + drift
    else {
      const all = [...lines.keys()].filter(matchesAt)
      const [only, ...others] = all.length > 1 && named === undefined ? all.filter((at) => at >= lastEnd) : all
      if (all.length === 0) throw refuse('matches nowhere. Copy its old lines exactly from the file')
      if (only === undefined || others.length > 0)
        throw refuse(
          `matches at lines ${all
            .slice(0, 5)
            .map((at) => at + 1)
            .join(', ')}. Give it more context`,
        )
      place = only
      drift = named === undefined ? drift : place - named
    }
    placed.push({ hunk, place })
    lastEnd = place + old.length
    growth += sideOf(hunk.rows, '+').length - old.length
  }
  placed.sort((one, other) => one.place - other.place)
  return {
    hunks: placed.map(({ hunk }) => hunk),
    places: placed.map(({ place }) => place),
    result: applied(lines, placed, path),
  }
}

/** A hunk without old lines names the line before it, and any other names its first. */
function namedPlace({ numbers }: Hunk, oldLines: number, growth: number): number | undefined {
  if (!numbers) return undefined
  const { oldStart, oldCount, newStart } = numbers
  if (oldLines > 0) return Math.max(0, oldStart - 1)
  return oldCount === 0 || newStart - growth === oldStart + 1 ? oldStart : undefined
}

function applied(lines: string[], placed: { hunk: Hunk; place: number }[], path: string): string {
  const result: string[] = []
  let next = 0
  for (const { hunk, place } of placed) {
    if (place < next) throw misplaced(hunk, path, 'overlaps another one. Join the two')
    const pieces = [...result.splice(-1), ...lines.slice(next, place), ...sideOf(hunk.rows, '+')]
    next = place + sideOf(hunk.rows, '-').length
    if ([...pieces, ...lines.slice(next, next + 1)].slice(0, -1).some((line) => !line.endsWith('\n')))
      throw misplaced(hunk, path, "would join two lines. Mind the file's final newline")
    for (const line of pieces) result.push(line)
  }
  return result.join('') + lines.slice(next).join('')
}

function misplaced({ line }: Hunk, path: string, problem: string): GatewayError {
  return new GatewayError('conflict', `In '${path}', the hunk at line ${line} of the patch ${problem}.`)
}
