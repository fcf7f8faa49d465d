import { parseRawDate } from '../time.js'
import { type LogQuery, walkArguments, walkOptions } from './log.js'
import { BULK_READ } from './process/bulk-read.js'
import { recordFormat, splitLines, splitStream } from './process/records.js'
import { streamUntil } from './process/stream-until.js'
import type { Repository } from './repository/repository.js'

const NODE = recordFormat({ id: '%H', parents: '%P', date: '%cd', author: '%an <%ae>' }, '%x00')

export interface GraphCommit {
  id: string
  parents: string[]
  /** The committer's, in Unix seconds. */
  time: number
  /** The committer's offset from UTC. */
  zoneMinutes: number
  /** `Name <email>`, before the mailmap. */
  author: string
}

/** The given commits and their ancestors, newest first. */
export async function* streamGraph(repo: Repository, tips: string[], stopAt: number): AsyncGenerator<GraphCommit[]> {
  const args = ['--no-commit-header', '--encoding=UTF-8', '--date=raw', `--format=${NODE.format}`, '--stdin']
  const launch = repo.launch('rev-list', args, { input: `${tips.join('\n')}\n`, env: BULK_READ })
  for await (const batch of NODE.read(streamUntil(repo, launch, stopAt))) {
    yield batch.map(({ id, parents, date, author }) => {
      const { time, zoneMinutes } = parseRawDate(date)
      return { id, parents: parents === '' ? [] : parents.split(' '), time, zoneMinutes, author }
    })
  }
}

/** A walk in batches as git finds them. `author` is `Name <email>`, and empty unless asked for, since it costs time. */
export async function* streamWalk(
  repo: Repository,
  query: LogQuery,
  { withAuthors, stopAt, signal }: { withAuthors: boolean; stopAt: number; signal: AbortSignal },
): AsyncGenerator<{ id: string; author: string }[]> {
  const format = withAuthors ? ['--no-commit-header', '--encoding=UTF-8', '--format=%H %an <%ae>'] : []
  const env = { ...walkOptions(repo, query).env, GIT_FLUSH: '1' }
  const launch = repo.launch('rev-list', [...format, ...walkArguments(query)], { env })
  for await (const lines of splitStream(streamUntil(repo, launch, stopAt, signal), '\n')) {
    yield lines.map((line) => {
      const [id = ''] = line.split(' ', 1)
      return { id, author: line.slice(id.length + 1) }
    })
  }
}

/** The commits of HEAD and of every branch, tag and remote branch. Stashes and the gateway's own refs do not count. */
export async function listTips(repo: Repository): Promise<string[]> {
  const refs = ['--branches', '--tags', '--remotes', '--ignore-missing', 'HEAD']
  return splitLines(await repo.text('rev-list', ['--no-walk', ...refs, '--']))
}

/** Those of these commits, and of their ancestors, that no branch, tag or remote branch reaches. */
export async function commitsOnNoRef(repo: Repository, ids: string[]): Promise<Set<string>> {
  const args = ['--ignore-missing', '--stdin', '--not', '--branches', '--tags', '--remotes']
  return new Set(splitLines(await repo.text('rev-list', args, { input: `${ids.join('\n')}\n` })))
}

/** Those of these commits, and of their ancestors, that none of the tips reaches. */
export async function commitsOutside(repo: Repository, ids: string[], tips: string[]): Promise<Set<string>> {
  const input = `${[...ids, ...tips.map((tip) => `^${tip}`)].join('\n')}\n`
  return new Set(splitLines(await repo.text('rev-list', ['--ignore-missing', '--stdin'], { input })))
}

/** The parents of every commit that one of the tips has and `base` lacks. */
export async function parentsBeyond(repo: Repository, tips: string[], base: string): Promise<Map<string, string[]>> {
  const text = await repo.text('rev-list', ['--parents', '--stdin'], { input: `${tips.join('\n')}\n^${base}\n` })
  return new Map(
    splitLines(text)
      .map((line) => line.split(' '))
      .map(([id = '', ...parents]) => [id, parents]),
  )
}

/** How many commits each has that the other lacks. */
export async function aheadAndBehind(
  repo: Repository,
  tip: string,
  base: string,
): Promise<{ ahead: number; behind: number }> {
  const [ahead = 0, behind = 0] = (await repo.text('rev-list', ['--left-right', '--count', `${tip}...${base}`, '--']))
    .split('\t')
    .map(Number)
  return { ahead, behind }
}

/** Whether a commit is in the history of any of these. Those that git no longer has are passed over. */
export async function anyReaches(repo: Repository, tips: string[], commit: string): Promise<boolean> {
  if (tips.length === 0) return false
  const input = [...new Set(tips)].map((tip) => `^${tip}\n`).join('')
  return (await repo.text('rev-list', ['--max-count=1', commit, '--ignore-missing', '--stdin'], { input })) === ''
}

/** The commits that these tips reach and that `known` does not, newest first. A tip that git no longer has is passed over. */
export async function commitsBeyond(
  repo: Repository,
  tips: string[],
  known: { commits: string[] } | { remote: string } | 'remotes',
): Promise<string[]> {
  const isListed = known !== 'remotes' && 'commits' in known
  const refs = isListed ? [] : ['--not', known === 'remotes' ? '--remotes' : `--remotes=${known.remote}`]
  const input = `${[...tips, ...(isListed ? known.commits.map((id) => `^${id}`) : [])].join('\n')}\n`
  const args = ['--topo-order', '--ignore-missing', '--stdin', ...refs, '--']
  return tips.length === 0 ? [] : splitLines(await repo.text('rev-list', args, { input }))
}
