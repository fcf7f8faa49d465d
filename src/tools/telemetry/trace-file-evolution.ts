import { Type } from 'typebox'
import { isWithin } from '../../files/paths.js'
import { findObject } from '../../git/caches/resolver.js'
import { followFile } from '../../git/commit-summaries.js'
import { ignoredCommits } from '../../git/files/ignored-commits.js'
import { repositoryPath } from '../../git/repository/paths.js'
import type { Repository } from '../../git/repository/repository.js'
import { headCommit } from '../../git/revisions.js'
import { listStashes, stashedPaths } from '../../git/stash-contents.js'
import { notePassedOver, writersOf } from '../../operations/reading/authorship.js'
import { defineTool } from '../define.js'
import { OptionalRepoPath, optionalCount, text } from '../schemas.js'
import { sha8 } from './activity.js'

const RECENT_STASHES = 5
const TOP_AUTHORS = 5

export const traceFileEvolution = defineTool({
  name: 'trace_file_evolution',
  description: "A whole file's commits across renames, the stashes that hold it, and its main authors.",
  effect: 'read',
  input: Type.Object({
    file_path: text('From the repository root'),
    max_commits: optionalCount('Default 10', 1000, 1),
    repo_path: OptionalRepoPath,
  }),
  async run({ file_path, max_commits = 10 }, context) {
    const { repo } = context
    const path = repositoryPath(repo, file_path, repo.top)
    const head = await headCommit(repo)
    const [commits, stashes, authors] = await Promise.all([
      head ? followFile(repo, head, path, max_commits + 1) : [],
      stashesHolding(repo, path),
      head ? topAuthors(repo, head, path) : [],
    ])
    if (repo.layout.shallow) {
      context.partial(
        0.7,
        'This is a shallow clone: older commits are missing, and the one at the cut gets their lines.',
      )
    }
    const shown = commits.slice(0, max_commits)
    return {
      summary: `${shown.length} commits, ${stashes.length} stash appearances`,
      file: file_path,
      blame_summary: Object.fromEntries(authors),
      stash_appearances: stashes,
      has_older_commits: commits.length > shown.length,
      commit_history: shown.map(({ id, author, subject, date, stat }) => ({
        sha: sha8(id),
        author,
        message: subject,
        date,
        diff_stat: stat,
      })),
    }
  },
})

async function stashesHolding(repo: Repository, path: string): Promise<{ ref: string; message: string }[]> {
  const holding = []
  for (const { id, position, message } of await listStashes(repo, RECENT_STASHES)) {
    const paths = await stashedPaths(repo, id)
    if (paths.some((stashed) => isWithin(path, stashed))) holding.push({ ref: `stash@{${position}}`, message })
  }
  return holding
}

async function topAuthors(repo: Repository, head: string, path: string): Promise<[string, number][]> {
  if ((await findObject(repo, `${head}:${path}`))?.type !== 'blob') return []
  const counts = new Map<string, number>()
  const { runs, passedOver } = await writersOf(repo, { commit: head, path }, await ignoredCommits(repo, [head]))
  notePassedOver(repo, new Set(passedOver).size)
  for (const { author, lines } of runs) counts.set(author, (counts.get(author) ?? 0) + lines)
  return [...counts].sort(([, a], [, b]) => b - a).slice(0, TOP_AUTHORS)
}
