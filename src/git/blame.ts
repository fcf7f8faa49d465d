import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { withScratchFolder } from '../files/scratch.js'
import { withCommitGraph } from './caches/commit-graph.js'
import { splitStream } from './process/records.js'
import type { Repository } from './repository/repository.js'

export interface BlamedRun {
  commit: string
  /** After the mailmap. */
  author: string
  time: number
  subject: string
  /** The file's name in that commit. */
  path: string
  firstLine: number
  lines: number
  /** Git found the file in none of that commit's parents. */
  isFirst: boolean
}

interface BlameOptions {
  range?: [number, number] | undefined
  /** Whole ids of commits to look through. */
  ignored?: ReadonlySet<string>
  /** Whether to look for lines in the other files of the commit that made this one. */
  copies?: boolean
}

/** Who wrote each run of a file's lines last, as of a commit, in no order. */
export function blame(
  repo: Repository,
  commit: string,
  path: string,
  { range, ignored, copies }: BlameOptions,
): Promise<BlamedRun[]> {
  const args = [
    '--incremental',
    ...(range ? [`-L${range.join()}`] : []),
    ...(copies ? ['-C', '-C'] : []),
    commit,
    '--',
    path,
  ]
  if (!ignored?.size) return readRuns(repo, args, path)
  // In a file git skips an id that it does not know; as an argument it fails on it.
  return withScratchFolder((folder) => {
    const file = join(folder, 'ignored')
    writeFileSync(file, `${[...ignored].join('\n')}\n`)
    return readRuns(repo, [`--ignore-revs-file=${file}`, ...args], path)
  })
}

async function readRuns(repo: Repository, args: string[], path: string): Promise<BlamedRun[]> {
  const details = new Map<string, Record<string, string>>()
  const runs: BlamedRun[] = []
  let run = { commit: '', firstLine: 0, lines: 0 }
  for await (const lines of splitStream(repo.stream('blame', args, withCommitGraph(repo)), '\n')) {
    for (const line of lines) {
      const [, id, first, size] = /^([0-9a-f]{40,64}) \d+ (\d+) (\d+)$/.exec(line) ?? []
      if (id) run = { commit: id, firstLine: Number(first), lines: Number(size) }
      // Git describes a commit only with its first run. Every run ends with the file's name.
      const known = details.get(run.commit) ?? {}
      details.set(run.commit, known)
      const [key = '', ...words] = line.split(' ')
      if (!id) known[key] = words.join(' ')
      if (key !== 'filename') continue
      const { author = '', summary: subject = '', filename = path } = known
      runs.push({
        ...run,
        author,
        subject,
        time: Number(known['author-time']),
        path: filename,
        isFirst: !known.previous,
      })
    }
  }
  return runs
}
