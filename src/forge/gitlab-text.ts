import type { Static } from 'typebox'
import type { Comment } from './forge.js'
import type * as shape from './gitlab-shapes.js'

export function toComment({ id, author, body }: Static<typeof shape.Note>): Comment {
  return { id: String(id), author: author.username, body }
}

/** GitLab obeys a line such as `/merge` or `/approve`, which would get around the caller's grant. It drops each CR first. */
export function withoutQuickActions(text: string): string {
  return text.replaceAll('\r', '').replace(/^([ \t]*)(?=\/\w+(\s|$))/gm, '$1\\')
}

/** A comment on an unchanged line must name its old number too. Undefined for an added line. */
export function oldLineOf(diff: string, line: number): number | undefined {
  let [before, after] = [1, 1]
  for (const row of diff.split('\n')) {
    const [, oldStart, oldCount, newStart, newCount] = /^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))?/.exec(row) ?? []
    if (newStart) {
      // An empty range names the line before it.
      const first = Number(newStart) + (newCount === '0' ? 1 : 0)
      if (first > line) break
      before = Number(oldStart) + (oldCount === '0' ? 1 : 0)
      after = first
    } else if (row[0] === '-') before++
    else if (row[0] === '+' || row[0] === ' ') {
      if (after === line) return row[0] === '+' ? undefined : before
      after++
      if (row[0] === ' ') before++
    }
  }
  return line + before - after
}
