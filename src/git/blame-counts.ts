import { splitStream } from './records.js'
import type { Repository } from './repository.js'

/** How many of a file's lines each author wrote last, as of a commit. Names are after the mailmap. */
export async function countLinesByAuthor(repo: Repository, commit: string, path: string): Promise<Map<string, number>> {
  const authors = new Map<string, string>()
  const counts = new Map<string, number>()
  let group = { id: '', lines: 0 }
  for await (const lines of splitStream(repo.stream('blame', ['--incremental', commit, '--', path]), '\n')) {
    for (const line of lines) {
      const [, id, size] = /^([0-9a-f]{40,64}) \d+ \d+ (\d+)$/.exec(line) ?? []
      if (id) group = { id, lines: Number(size) }
      // Git names the author only with a commit's first group. Every group ends with the file's name.
      else if (line.startsWith('author ')) authors.set(group.id, line.slice('author '.length))
      else if (line.startsWith('filename ')) {
        const author = authors.get(group.id) ?? ''
        counts.set(author, (counts.get(author) ?? 0) + group.lines)
      }
    }
  }
  return counts
}
