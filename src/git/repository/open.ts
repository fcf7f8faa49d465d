import { dirname, join, relative } from 'node:path'
import { LRUCache } from 'lru-cache'
import { GatewayError } from '../../errors.js'
import { isWithin, realPath } from '../../files/paths.js'
import { entryAt, targetOf } from '../../files/stamps.js'
import { type Layout, readLayout } from './layout.js'
import { type GitContext, Repository } from './repository.js'
import { gitFileTarget, grantedRoot, isGitDirectory, outsideGrant, type Scope } from './scope.js'
import { readSpecialEntries } from './special-entries.js'

// Reading a layout starts git twice, which would triple the cost of a small call. A survey opens every repository in
// turn, so all must fit. Worktrees come and go, and weigh more so that the removed ones cannot pile up.
const layouts = new LRUCache<string, Layout>({
  maxSize: 16_384,
  sizeCalculation: ({ gitDir }) => (gitDir.includes('/worktrees/') ? 64 : 1),
})

/** Opens the repository around an absolute path, provided that all of it lies inside the caller's grant. */
export async function openRepository(path: string, context: GitContext, shownAs: string = path): Promise<Repository> {
  const { scope, host } = context
  const real = realPath(path)
  if (!grantedRoot(scope, real) || real.includes('/mcp-gateway/operations/')) throw outsideGrant(shownAs, scope)
  const found = targetOf(real)
  if (!found && scope.some(({ path, settings }) => settings?.url && isWithin(path, real) && !entryAt(path))) {
    throw new GatewayError('unavailable', `'${shownAs}' is not cloned yet. Retry; if it stays so, tell the operator.`)
  }
  if (!found) throw new GatewayError('not_a_repository', `not a git repository: ${shownAs} does not exist`)
  const directory = (found.isDirectory() ? real : dirname(real)).replace(/\/\.git(\/.*)?$/s, '') || '/'
  const { top, bare } = findTop(directory, scope, shownAs)
  let layout = layouts.get(top)
  if (!layout?.stamps.fresh) {
    layout = await readLayout(top, bare, host, context)
    layouts.set(top, layout)
  }
  const links = layout.links.flatMap((watch) => watch.targets()).map((to) => ({ path: to, through: 'a link in .git' }))
  const escaping = [...layout.leadsTo, ...links].find((lead) => !grantedRoot(scope, lead.path))
  const root = grantedRoot(scope, layout.commonDir)
  if (escaping || !root) {
    throw new GatewayError(
      'path_not_allowed',
      `Repository '${shownAs}' leads outside the allowed roots through ${escaping?.through}. ` +
        'The operator can allow that place too.',
    )
  }
  const repo = new Repository(layout, root, directory, context)
  if (directory !== top) await requireOutsideSubmodules(repo, directory, shownAs)
  await context.onOpen?.(repo)
  return repo
}

/** In the empty folder of a submodule, git would answer for the repository around it. */
async function requireOutsideSubmodules(repo: Repository, directory: string, shownAs: string): Promise<void> {
  if (!repo.layout.workTree || !entryAt(join(repo.top, '.gitmodules'))) return
  if (!(await readSpecialEntries(repo)).submodules.has(relative(repo.top, directory))) return
  throw new GatewayError(
    'not_a_repository',
    `'${shownAs}' is in a submodule that is not initialised. 'git submodule update --init' fills it.`,
  )
}

function findTop(start: string, scope: Scope, shownAs: string): { top: string; bare: boolean } {
  let bareTop: string | undefined
  for (let directory = start; grantedRoot(scope, directory); directory = dirname(directory)) {
    if (entryAt(join(directory, '.git'))) {
      if (bareTop === undefined || bareTop === gitFileTarget(directory)) return { top: directory, bare: false }
      // Commits can carry such a folder, configuration and all.
      throw new GatewayError(
        'unsafe_repository',
        `'${shownAs}' is a bare repository inside another's working tree. The operator can allow it with --allow-dir.`,
      )
    }
    if (bareTop === undefined && isGitDirectory(directory)) {
      bareTop = directory
      if (grantedRoot(scope, directory)?.path === directory) break
    }
    if (directory === dirname(directory)) break
  }
  if (bareTop !== undefined) return { top: bareTop, bare: true }
  throw new GatewayError('not_a_repository', `not a git repository: ${shownAs} (searched up to the allowed root)`)
}

/** The worktree of this repository whose top is at a path; undefined when it is gone or cannot be opened. */
export async function openWorktree(repo: Repository, top: string): Promise<Repository | undefined> {
  if (top === repo.top) return repo
  try {
    const worktree = entryAt(top) && (await openRepository(top, repo.context))
    return worktree?.top === top && worktree.layout.commonDir === repo.layout.commonDir ? worktree : undefined
  } catch (error) {
    repo.context.control.throwIfStopped()
    if (error instanceof GatewayError) return undefined
    throw error
  }
}
