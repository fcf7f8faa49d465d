import { withCommitGraph } from './caches/commit-graph.js'
import { followByFilters, newestFollowed, type Stretch } from './follow.js'
import { recordFormat } from './process/records.js'
import { literal } from './repository/paths.js'
import type { Repository } from './repository/repository.js'

const ENTRY = recordFormat({ id: '%H', author: '%aN', time: '%at', subject: '%s' }, '%x00')

type Entries = ReturnType<typeof ENTRY.parse>

/** The commits that shaped a range of lines, or the whole file, across renames. Newest first. */
export function lineLog(
  repo: Repository,
  commit: string,
  path: string,
  range: [number, number] | undefined,
  maxCount: number,
): Promise<Entries> {
  const graph = withCommitGraph(repo)
  const log = async (what: string[], input?: string): Promise<Entries> => {
    const shape = [`--format=${ENTRY.format}`, '--no-patch', '--find-renames']
    return ENTRY.parse(await repo.text('log', [...shape, ...what], { ...graph, input }))
  }
  const most = `--max-count=${maxCount}`
  if (range) return log([most, `-L${range.join()}:${path}`, commit])
  async function* follow({ revisions, path }: Stretch): AsyncGenerator<Entries> {
    if (!graph.env) return yield await log([most, '--follow', ...revisions, '--', literal(path)])
    for await (const ids of followByFilters(repo, [...revisions, '--'], path, graph)) {
      if (ids.length > 0) yield await log(['--no-walk=unsorted', '--stdin'], `${ids.slice(0, maxCount).join('\n')}\n`)
    }
  }
  return newestFollowed(repo, { revisions: [commit], path }, maxCount, follow)
}
